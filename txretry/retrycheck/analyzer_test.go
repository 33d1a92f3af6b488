package retrycheck_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The tests run the built command. Package analysistest would type-check every
// dependency of the cases in this process, which is very slow under -race.
func buildTool(t *testing.T) string {
	t.Helper()
	tool := filepath.Join(t.TempDir(), "retrycheck")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", tool, "../cmd/retrycheck").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return tool
}

var wantComment = regexp.MustCompile("// want `(.*)`")

// wantedReports maps each file:line with a want comment to its pattern.
func wantedReports(t *testing.T) map[string]string {
	t.Helper()
	files, err := filepath.Glob("testdata/impure/*.go")
	require.NoError(t, err)
	wanted := map[string]string{}
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for i, line := range strings.Split(string(source), "\n") {
			if match := wantComment.FindStringSubmatch(line); match != nil {
				wanted[fmt.Sprint(filepath.ToSlash(file), ":", i+1)] = match[1]
			}
		}
	}
	return wanted
}

var reportedLine = regexp.MustCompile(`testdata/\w+/\w+\.go:\d+`)

// The cases are part of this module, so they import the real txretry.
func TestReportsImpureClosuresAndNoPureOnes(t *testing.T) {
	wanted := wantedReports(t)
	require.Greater(t, len(wanted), 30)

	output, err := exec.CommandContext(t.Context(), buildTool(t), "-json", "./testdata/impure", "./testdata/pure").Output()

	require.NoError(t, err)
	var packages map[string]map[string][]struct{ Posn, Message string }
	require.NoError(t, json.Unmarshal(output, &packages), "%s", output)
	for _, analyzers := range packages {
		for _, report := range analyzers["retrycheck"] {
			line := reportedLine.FindString(filepath.ToSlash(report.Posn))
			if assert.Contains(t, wanted, line, "false alarm: %s", report.Message) {
				assert.Regexp(t, wanted[line], report.Message, line)
			}
			delete(wanted, line)
		}
	}
	assert.Empty(t, wanted, "effects that were missed")
}

func TestUnderGoVet(t *testing.T) {
	tool := buildTool(t)
	vet := func(args ...string) (string, error) {
		output, err := exec.CommandContext(t.Context(), "go", append([]string{"vet", "-vettool=" + tool}, args...)...).CombinedOutput()
		return string(output), err
	}

	t.Run("facts cross two packages", func(t *testing.T) {
		output, err := vet("./testdata/impure")
		require.Error(t, err)
		assert.Contains(t, output, "in deep.Mail (deep.go:")
	})
	t.Run("pure closures pass", func(t *testing.T) {
		output, err := vet("./testdata/pure")
		assert.NoError(t, err, output)
	})
	t.Run("test files are left out by default", func(t *testing.T) {
		output, _ := vet("./testdata/flags")
		assert.Contains(t, output, "unknown library")
		assert.NotContains(t, output, "flags.attempts")
	})
	t.Run("flags add test files and pure libraries", func(t *testing.T) {
		output, _ := vet("-testfiles", "-pure=golang.org/x/sync", "./testdata/flags")
		assert.NotContains(t, output, "unknown library")
		assert.Contains(t, output, "flags.attempts")
	})
}
