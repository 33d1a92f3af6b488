package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/testenv"
)

// startDev returns the process and the curl lines that it printed.
func startDev(t *testing.T, dir string) (*exec.Cmd, []string) {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	defer output.Close()
	dev := exec.Command(harness.Binary(t), "dev", "--dir", dir, "--listen", "127.0.0.1:0")
	dev.Dir, dev.Env, dev.Stdout, dev.Stderr = t.TempDir(), harness.Environ(), output, output
	require.NoError(t, dev.Start())
	t.Cleanup(func() {
		_ = dev.Process.Signal(syscall.SIGINT) // it has ended already if the test passed
		_ = dev.Wait()
	})
	var printed []byte
	harness.Await(t, "dev says how to buy", func() bool {
		printed, err = os.ReadFile(output.Name())
		require.NoError(t, err)
		require.NotContains(t, string(printed), "purchased: error")
		return strings.Contains(string(printed), "Console:")
	})
	return dev, regexp.MustCompile(`curl .*`).FindAllString(string(printed), -1)
}

func paste(t *testing.T, lines ...string) string {
	t.Helper()
	output, err := exec.Command("sh", "-ec", strings.Join(lines, "\n")).Output()
	require.NoError(t, err)
	return string(output)
}

func TestDevPrintsLinesThatWorkAndKeepsItsDataThroughAKill(t *testing.T) {
	t.Parallel()
	dir := testenv.Dir(t)
	dev, curls := startDev(t, dir)
	assert.Contains(t, paste(t, curls[0]), `"balance":990`)
	harness.Await(t, "wallet, inventory, mailbox and sales show the purchase", func() bool {
		return regexp.MustCompile(`(?s)"gold":990.*"potion","quantity":1.*Healing potion.*"revenue":10`).MatchString(paste(t, curls[1:]...))
	})

	require.NoError(t, dev.Process.Kill())
	require.Error(t, dev.Wait())
	dev, curls = startDev(t, dir)
	assert.Contains(t, paste(t, curls[0]), `"balance":980`)

	require.NoError(t, dev.Process.Signal(syscall.SIGINT))
	require.NoError(t, dev.Wait())
	assert.NotContains(t, paste(t, "ps -A -ww -o args"), dir, "a server was left running")
}
