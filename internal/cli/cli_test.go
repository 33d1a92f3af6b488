package cli

import (
	"io"
	"os"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func quietParser(into *commands) *kong.Kong {
	return newParser(into, &Env{Stdout: io.Discard, Stderr: io.Discard})
}

func serveVariables() (names []string) {
	for _, command := range quietParser(&commands{}).Model.Children {
		if command.Name == "serve" {
			for _, flag := range command.Flags {
				names = append(names, flag.Envs...)
			}
		}
	}
	return names
}

func TestEverySettingIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	require.NotEmpty(t, serveVariables())
	for _, name := range serveVariables() {
		assert.Contains(t, string(manual), "`"+name+"`")
	}
}
