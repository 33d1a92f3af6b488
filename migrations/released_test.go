package migrations

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Users' databases have run these files, and never run them again. A new file
// numbered below one of them would never run there either.
func TestReleasedMigrationsAreUnchanged(t *testing.T) {
	sums, err := os.ReadFile("released.sha256")
	require.NoError(t, err)
	released, newest := map[string]bool{}, map[string]string{}
	for line := range strings.Lines(string(sums)) {
		sum, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		text, err := os.ReadFile(filepath.Join("..", name))
		require.NoError(t, err)
		assert.Equal(t, sum, fmt.Sprintf("%x", sha256.Sum256(text)), "%s is released: add a new migration", name)
		released[name], newest[path.Dir(name)] = true, max(newest[path.Dir(name)], name)
	}
	require.Len(t, newest, 2, "the service's migrations and the outbox's")
	for dir, last := range newest {
		present, err := os.ReadDir(filepath.Join("..", dir))
		require.NoError(t, err)
		for _, file := range present {
			name := path.Join(dir, file.Name())
			assert.True(t, path.Ext(name) != ".sql" || released[name] || name > last, "%s must be numbered above %s", name, last)
		}
	}
}
