package report_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/bench/internal/report"
)

func TestOneWorkloadRunAgainReplacesOnlyItsOwnFigures(t *testing.T) {
	dir := t.TempDir()
	command := report.Command{Results: dir, Page: filepath.Join(dir, "page.md")}
	require.NoError(t, os.WriteFile(command.Page, []byte("Before.\n<!-- bench:begin -->\nstale\n<!-- bench:end -->\nAfter.\n"), 0o600))
	for _, run := range [][2]string{{"spread", "first"}, {"flash", "kept"}, {"spread", "second"}} {
		result := report.Result{Suite: report.Compare, Name: run[0]}
		result.Judge("rate", "high", run[1], run[1] == "kept")
		result.Judge("p99", "low", "a detail", true)
		result.Judge("memory", "low", "a miss", false)
		require.NoError(t, command.Store(&result))
	}
	page, err := os.ReadFile(command.Page)
	require.NoError(t, err)
	require.Regexp(t, `(?s)^Before\.\n<!-- bench:begin -->\n.*kept \| met.*second \| \*\*not met.*<!-- bench:end -->\nAfter\.\n$`, string(page))
	require.NotRegexp(t, "stale|first|a detail", string(page))
	require.Contains(t, string(page), "a miss")
}
