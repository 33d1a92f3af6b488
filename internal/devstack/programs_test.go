package devstack

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// brew lays out a formula as Homebrew does, and returns its opt link. Each file prints the version.
func brew(t *testing.T, prefix, formula, version string, files ...string) string {
	t.Helper()
	keg, opt := filepath.Join(prefix, "Cellar", formula, version), filepath.Join(prefix, "opt", formula)
	for _, file := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(keg, file)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(keg, file), []byte("#!/bin/sh\necho 'postgres (PostgreSQL) "+version+"'\n"), 0o755))
	}
	require.NoError(t, os.MkdirAll(filepath.Dir(opt), 0o755))
	require.NoError(t, os.Symlink(keg, opt))
	return opt
}

func brewServers(t *testing.T, postgres, rabbitMQ string) (prefix string) {
	t.Helper()
	prefix, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Setenv("HOMEBREW_PREFIX", prefix)
	brew(t, prefix, "postgresql", postgres, "bin/postgres", "bin/initdb")
	brew(t, prefix, "rabbitmq", rabbitMQ, "sbin/rabbitmq-server", "sbin/rabbitmq-env", "plugins/rabbit_common-"+rabbitMQ+"/ebin")
	return prefix
}

// runInstallScript hides the machine's own servers and package managers from scripts/install.sh.
func runInstallScript(t *testing.T, prefix string) (string, error) {
	t.Helper()
	script, err := os.ReadFile("../../scripts/install.sh")
	require.NoError(t, err)
	tools := t.TempDir()
	for _, name := range []string{"id", "basename", "dirname", "realpath", "grep", "head", "sort"} {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(tools, name)))
	}
	install := exec.Command("sh", "-c", strings.NewReplacer("/opt/purchased", tools, "/usr/lib/", tools+"/").Replace(string(script)))
	install.Env = []string{"PATH=" + tools, "HOME=" + tools, "HOMEBREW_PREFIX=" + prefix}
	output, err := install.CombinedOutput()
	return string(output), err
}

func TestServersAreFoundInAnyHomebrewAndRefusedIfTooOld(t *testing.T) {
	for _, c := range []struct{ postgres, rabbitMQ, lack string }{
		{"15.0", "3.10.0", ""},
		{"18.1", "4.2.5", ""},
		{"14.19", "4.2.5", `PostgreSQL 14.19 .* is too old, as 15 or later is needed`},
		{"18.1", "3.9.27", `RabbitMQ 3.9 .* is too old, as 3.10 or later is needed`},
	} {
		prefix := brewServers(t, c.postgres, c.rabbitMQ)
		_, err := postgresInstallation.firstUsable(inHomebrew(postgresInstallation.inHomebrew))
		if err == nil {
			_, err = rabbitMQInstallation.firstUsable(inHomebrew(rabbitMQInstallation.inHomebrew))
		}
		output, scriptErr := runInstallScript(t, prefix)
		if c.lack == "" {
			assert.NoError(t, err)
			assert.NoError(t, scriptErr, output)
			continue
		}
		require.Error(t, err)
		assert.Regexp(t, c.lack, err.Error())
		assert.Error(t, scriptErr)
		assert.Regexp(t, c.lack, output)
	}
}

func TestAnOldServerDoesNotHideANewOne(t *testing.T) {
	prefix := brewServers(t, "14.19", "4.2.5")
	recent := filepath.Join(brew(t, prefix, "postgresql@17", "17.2", "bin/postgres", "bin/initdb"), "bin")
	found, err := postgresInstallation.firstUsable([]string{filepath.Join(prefix, "opt/postgresql/bin"), recent})
	require.NoError(t, err)
	assert.Equal(t, recent, found)
}

func TestKegOnlyErlangIsFound(t *testing.T) {
	prefix := brewServers(t, "18.1", "4.2.5")
	t.Setenv("PATH", filepath.Join(brew(t, prefix, "erlang", "29.0", "bin/erl", "bin/epmd"), "bin"))
	kegOnly := filepath.Join(brew(t, prefix, "erlang@27", "27.3", "bin/erl", "bin/epmd"), "bin")
	for _, rabbitBin := range []string{"Cellar/rabbitmq/4.2.5/sbin", "opt/rabbitmq/sbin"} {
		found, err := findErlang(filepath.Join(prefix, rabbitBin))
		require.NoError(t, err)
		assert.Equal(t, kegOnly, found)
	}
}
