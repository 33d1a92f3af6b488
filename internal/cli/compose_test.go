package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

type composeService struct {
	Entrypoint, Command, Ports []string
	Environment                map[string]string
	Healthcheck                struct{ Test []string }
}

// readCompose reads docker-compose.yml as Compose would with this .env file. The
// secrets volume is the directory dir.
func readCompose(t *testing.T, dir string, dotEnv map[string]string) map[string]composeService {
	t.Helper()
	file, err := os.ReadFile("../../docker-compose.yml")
	require.NoError(t, err)
	text := os.Expand(strings.ReplaceAll(string(file), "/secrets", dir), func(reference string) string {
		if reference == "$" {
			return "$"
		}
		name, fallback, optional := strings.Cut(reference, ":-")
		require.True(t, optional, "a fresh clone has no %s", reference)
		if value, set := dotEnv[name]; set {
			return value
		}
		return fallback
	})
	var compose struct{ Services map[string]composeService }
	require.NoError(t, yaml.Unmarshal([]byte(text), &compose))
	return compose.Services
}

// start runs the service's own commands here. The servers and purchased only print what they were given.
func (s composeService) start(t *testing.T) (args []string, env map[string]string) {
	t.Helper()
	bin := t.TempDir()
	for _, program := range []string{"purchased", "rabbitmq-server"} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, program), []byte("#!/bin/sh\necho \"$@\"; env\n"), 0o755))
	}
	line := slices.Concat(s.Entrypoint, s.Command)
	container := exec.Command(line[0], line[1:]...)
	container.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH")}
	for name, value := range s.Environment {
		container.Env = append(container.Env, name+"="+value)
	}
	output, err := container.CombinedOutput()
	require.NoError(t, err, "%s", output)
	lines, env := strings.Split(string(output), "\n"), map[string]string{}
	for _, variable := range lines[1:] {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	return strings.Fields(lines[0]), env
}

func composeUp(t *testing.T, dir string, dotEnv map[string]string) (args []string, env map[string]string) {
	t.Helper()
	services := readCompose(t, dir, dotEnv)
	services["secrets"].start(t)
	args, env = services["purchased"].start(t)

	_, broker := services["rabbitmq"].start(t)
	assert.Contains(t, env["PURCHASED_AMQP_URL"], ":"+broker["RABBITMQ_DEFAULT_PASS"]+"@")
	password, err := os.ReadFile(services["postgres"].Environment["POSTGRES_PASSWORD_FILE"])
	require.NoError(t, err)
	assert.Contains(t, env["PURCHASED_DATABASE_URL"], ":"+string(password)+"@")
	return args, env
}

func TestComposeStartsInAFreshClone(t *testing.T) {
	dir := t.TempDir()
	args, env := composeUp(t, dir, nil)
	for name, value := range env {
		if strings.HasPrefix(name, "PURCHASED_") {
			assert.Contains(t, append(serveVariables(), "PURCHASED_DEV_DIR", "PURCHASED_URL"), name)
			t.Setenv(name, value)
		}
	}
	var parsed commands
	chosen, err := quietParser(&parsed).Parse(args)
	require.NoError(t, err)
	assert.Equal(t, "dev", chosen.Command())
	require.NoError(t, parsed.Dev.Check())

	service := readCompose(t, dir, nil)["purchased"]
	assert.Equal(t, []string{"127.0.0.1:8080:8080"}, service.Ports)
	assert.Equal(t, "http://127.0.0.1:8080", localURL(parsed.Dev.Listen), "the curl line")
	chosen, err = quietParser(&parsed).Parse(service.Healthcheck.Test[2:])
	require.NoError(t, err)
	assert.Equal(t, "health", chosen.Command())
}

func TestComposeSecretsAreGeneratedOnceUnlessGiven(t *testing.T) {
	dir := t.TempDir()
	_, first := composeUp(t, dir, nil)
	_, elsewhere := composeUp(t, t.TempDir(), nil)
	args, again := composeUp(t, dir, map[string]string{"POSTGRES_PASSWORD": "from-dot-env", "PURCHASED_COMMAND": "serve"})
	for _, name := range []string{"PURCHASED_SERVICE_TOKEN", "PURCHASED_OPERATOR_TOKEN", "PURCHASED_AMQP_URL"} {
		assert.NotEqual(t, first[name], elsewhere[name])
		assert.Equal(t, first[name], again[name])
	}
	assert.Contains(t, again["PURCHASED_DATABASE_URL"], ":from-dot-env@")
	assert.Equal(t, []string{"serve"}, args)
}
