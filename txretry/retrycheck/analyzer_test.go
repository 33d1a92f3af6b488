package retrycheck_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	stranger = "testdata/stranger"
	other    = "github.com/cockroachdb/cockroach-go/v2/other"
)

// The tests run the built command. Package analysistest would type-check every
// dependency of the cases in this process, which is very slow under -race.
func TestCommand(t *testing.T) {
	tool := filepath.Join(t.TempDir(), "retrycheck")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", tool, "../cmd/retrycheck").CombinedOutput()
	require.NoError(t, err, "%s", output)

	t.Run("txretry", func(t *testing.T) { expectComments(t, tool, ".", nil, "testdata/impure", "testdata/pure") })
	t.Run("txretry, strict", func(t *testing.T) {
		expectComments(t, tool, ".", []string{"-strict"}, "testdata/impure", "testdata/pure")
	})
	t.Run("another project", func(t *testing.T) { expectComments(t, tool, stranger, nil, "shop", "db") })
	t.Run("another project, strict", func(t *testing.T) { expectComments(t, tool, stranger, []string{"-strict"}, "shop", "db") })

	named := []string{"-strict", "-testfiles", "-pure=" + other, "-tx=" + other + ".Session", "-retry=" + other + ".Atomically," + other + ".RunInTx,a.com/b.Typo"}
	t.Run("named by flags", func(t *testing.T) { expectComments(t, tool, stranger, named, "named") })

	for name, c := range map[string]struct {
		args []string
		exit int
		says string
	}{
		"reports":             {[]string{"./shop"}, 3, `(?s)^shop/retries.go:\d+:\d+: os.Remove.*retried functions checked: \d+, reports: \d+\n$`},
		"a pass":              {[]string{"./db"}, 0, `^retrycheck: retried functions checked: 2, reports: 0\n$`},
		"a list":              {[]string{"-list", "./db"}, 0, `db/db.go:\d+:\d+: checked: retried by example.com/stranger/db.Store.InTx`},
		"behind an interface": {[]string{"./db", "./ports"}, 3, `-retry=example.com/stranger/ports.Store.InTx\nports/ports.go:\d+:\d+: os.Remove[^\n]*\nretrycheck: retried`},
		"nothing to check":    {[]string{"./named"}, 0, `found nothing to check`},
		"an unused name":      {append(named, "./named"), 3, `\n[^\n]*attempts[^\n]*\nretrycheck: -retry=a.com/b.Typo matched nothing[^\n]*\nretrycheck: retried`},
		"a malformed name":    {[]string{"-retry=InTx"}, 2, `"InTx" is not of the form`},
		"a missing package":   {[]string{"./missing"}, 1, `(?s)missing.*not all packages could be checked`},
	} {
		t.Run(name, func(t *testing.T) {
			command := exec.CommandContext(t.Context(), tool, c.args...)
			command.Dir = stranger
			output, _ := command.CombinedOutput()
			assert.Equal(t, c.exit, command.ProcessState.ExitCode())
			assert.Regexp(t, c.says, string(output))
		})
	}
}

// expectComments holds the reports against the comments in the packages: a
// "want" is always reported, a "doubt" only under -strict, and no other line is.
func expectComments(t *testing.T, tool, module string, flags []string, packages ...string) {
	t.Helper()
	wanted := map[string]string{}
	args := append([]string{"-json"}, flags...)
	for _, dir := range packages {
		readComments(t, filepath.Join(module, dir), slices.Contains(flags, "-strict"), wanted)
		args = append(args, "./"+dir)
	}
	require.NotEmpty(t, wanted)

	command := exec.CommandContext(t.Context(), tool, args...)
	command.Dir = module
	var stderr strings.Builder
	command.Stderr = &stderr
	output, err := command.Output()

	require.NoError(t, err, stderr.String())
	var reported map[string]map[string][]struct{ Posn, Message string }
	require.NoError(t, json.Unmarshal(output, &reported), "%s", output)
	for _, analyzers := range reported {
		for _, report := range analyzers["retrycheck"] {
			line := reportedLine.FindString(filepath.ToSlash(report.Posn))
			if pattern, ok := wanted[line]; assert.True(t, ok, "false alarm at %s: %s", line, report.Message) {
				assert.Regexp(t, pattern, report.Message, line)
			}
			delete(wanted, line)
		}
	}
	assert.Empty(t, wanted, "missed")
}

var (
	expectation  = regexp.MustCompile("// (want|doubt) `(.*)`")
	reportedLine = regexp.MustCompile(`testdata/[\w/]+\.go:\d+`)
)

func readComments(t *testing.T, dir string, strict bool, wanted map[string]string) {
	t.Helper()
	files, err := filepath.Glob(dir + "/*.go")
	require.NoError(t, err)
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for i, line := range strings.Split(string(source), "\n") {
			if match := expectation.FindStringSubmatch(line); match != nil && (strict || match[1] == "want") {
				wanted[fmt.Sprint(filepath.ToSlash(file), ":", i+1)] = match[2]
			}
		}
	}
}
