package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

func TestTheReadmeShowsTheRealClosure(t *testing.T) {
	t.Parallel()
	words := func(file string) string {
		text, err := os.ReadFile(filepath.Join(harness.Root(), file))
		require.NoError(t, err)
		return strings.Join(strings.Fields(string(text)), " ")
	}
	shown := regexp.MustCompile("```go (.+?)\\) ```").FindStringSubmatch(words("README.md"))
	require.NotNil(t, shown)
	require.Contains(t, words("purchase/transaction.go"), shown[1])
}
