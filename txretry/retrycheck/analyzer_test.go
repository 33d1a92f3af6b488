package retrycheck_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/purchased/purchased/txretry/retrycheck"
)

// The cases are loaded as part of this module, so they import the real txretry.
func TestReportsImpureClosuresAndNoPureOnes(t *testing.T) {
	t.Parallel()
	module, err := filepath.Abs("../..")
	require.NoError(t, err)

	results := analysistest.Run(t, module, retrycheck.Analyzer,
		"./txretry/retrycheck/testdata/impure", "./txretry/retrycheck/testdata/pure")

	require.Len(t, results, 2)
}

func TestUnderGoVet(t *testing.T) {
	t.Parallel()
	tool := filepath.Join(t.TempDir(), "retrycheck")
	built, err := exec.CommandContext(t.Context(), "go", "build", "-o", tool, "../cmd/retrycheck").CombinedOutput()
	require.NoError(t, err, "%s", built)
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
