package wrong_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRetrycheckFlagsEffectsInTheLoop(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	tool, bare, overlay := filepath.Join(dir, "retrycheck"), filepath.Join(dir, "wrong.go"), filepath.Join(dir, "overlay.json")
	built, err := exec.CommandContext(t.Context(), "go", "build", "-o", tool, "../../../txretry/cmd/retrycheck").CombinedOutput()
	require.NoError(t, err, "%s", built)

	// The real file, less the comment that lets it pass `make lint`.
	source, err := os.ReadFile("wrong.go")
	require.NoError(t, err)
	replacement, err := json.Marshal(map[string]any{"Replace": map[string]string{"wrong.go": bare}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(bare, []byte(strings.ReplaceAll(string(source), "//retrycheck:ignore", "//")), 0o600))
	require.NoError(t, os.WriteFile(overlay, replacement, 0o600))

	output, err := exec.CommandContext(t.Context(), "go", "vet", "-overlay", overlay, "-vettool", tool, ".").CombinedOutput()
	require.Error(t, err)
	before, _, _ := strings.Cut(string(source), "return true, s.Effects.MailAndCount")
	assert.Regexp(t, fmt.Sprintf(`wrong.go:%d:\d+: calls wrong.Effects.MailAndCount`, strings.Count(before, "\n")+1), string(output))
	assert.Equal(t, 1, strings.Count(string(output), "MailAndCount"), "effects after the commit are not in a closure")
}

func TestServeCannotReachTheWrongDesigns(t *testing.T) {
	t.Parallel()
	imported, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../../service").Output()
	require.NoError(t, err)
	assert.Contains(t, string(imported), "/purchased/txretry")
	assert.NotContains(t, string(imported), "/internal/demo")
}
