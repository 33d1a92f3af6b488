package cli

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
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

func TestTheComposeFileConfiguresTheService(t *testing.T) {
	file, err := os.ReadFile("../../docker-compose.yml")
	require.NoError(t, err)
	var compose struct {
		Services struct {
			Purchased struct {
				Command     []string
				Environment map[string]string
				Ports       []string
				Healthcheck struct{ Test []string }
			}
		}
	}
	require.NoError(t, yaml.Unmarshal(file, &compose))
	service := compose.Services.Purchased
	for name, value := range service.Environment {
		if strings.HasPrefix(name, "PURCHASED_") {
			assert.Contains(t, serveVariables(), name)
		}
		t.Setenv(name, os.Expand(value, func(reference string) string {
			if required, _, found := strings.Cut(reference, ":?"); found {
				return "generated-" + required
			}
			_, fallback, _ := strings.Cut(reference, ":-")
			return fallback
		}))
	}

	var parsed commands
	chosen, err := quietParser(&parsed).Parse(service.Command)
	require.NoError(t, err)
	assert.Equal(t, "serve", chosen.Command())
	require.NoError(t, parsed.Serve.Check())
	assert.Equal(t, "0.0.0.0:8080", parsed.Serve.Listen)
	assert.Equal(t, []string{"127.0.0.1:8080:8080"}, service.Ports)

	chosen, err = quietParser(&parsed).Parse(service.Healthcheck.Test[2:])
	require.NoError(t, err)
	assert.Equal(t, "health", chosen.Command())
}

func TestEverySettingIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	require.NotEmpty(t, serveVariables())
	for _, name := range serveVariables() {
		assert.Contains(t, string(manual), "`"+name+"`")
	}
}
