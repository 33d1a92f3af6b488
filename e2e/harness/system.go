// Package harness runs the built binary for black-box tests, and checks every
// answer of its API against openapi.yaml.
package harness

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/devstack"
	"github.com/purchased/purchased/internal/testenv"
)

// The tokens of every instance.
const (
	ServiceToken  = "service-token-for-tests"
	OperatorToken = "operator-token-for-tests"
)

// Patience is how long a test waits for a condition. It is generous because
// only a failing test waits it out.
const Patience = 90 * time.Second

// Root is the directory of the module.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// The binary has the race detector if the tests do. It goes into bin/, where an
// unchanged one is not linked again.
var binary = sync.OnceValues(func() (string, error) {
	path, args := filepath.Join(Root(), "bin", "purchased-e2e"), []string{"build"}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		path, args = path+"-race", append(args, "-race")
	}
	build := exec.CommandContext(context.Background(), "go", append(args, "-o", path, ".")...)
	build.Dir = Root()
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build purchased: %w\n%s", err, output)
	}
	return path, nil
})

// Binary is the path of the built program.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	require.NoError(t, err)
	return path
}

// A System is a database and a virtual host that instances share.
type System struct {
	t                    testing.TB
	DatabaseURL, AMQPURL string
	// DB goes straight to the database, for rivals, triggers and inspection.
	DB *pgxpool.Pool
	// Program, if set, is run in place of the present build.
	Program string
}

// New returns a system on the shared test servers.
func New(t testing.TB) *System {
	t.Helper()
	return On(t, testenv.DatabaseURL(t), testenv.AMQPURL(t))
}

// On returns a system on the given servers.
func On(t testing.TB, databaseURL, amqpURL string) *System {
	t.Helper()
	pool, err := pgxpool.New(context.Background(), databaseURL)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return &System{t: t, DatabaseURL: databaseURL, AMQPURL: amqpURL, DB: pool}
}

// Environ is the environment without the developer's own settings, which could
// point a test at a real mail server or collector.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		isSetting := strings.HasPrefix(name, "PURCHASED_") || strings.HasPrefix(name, "OTEL_")
		return isSetting && name != devstack.PostgresBinVar && name != devstack.RabbitMQBinVar
	})
}

// Command prepares a run of the binary with the system's settings. Flags override them.
func (s *System) Command(args ...string) *exec.Cmd {
	s.t.Helper()
	program := s.Program
	if program == "" {
		program = Binary(s.t)
	}
	command := exec.CommandContext(context.Background(), program, args...)
	command.Env = append(Environ(), "GORACE=atexit_sleep_ms=0",
		"PURCHASED_DATABASE_URL="+s.DatabaseURL, "PURCHASED_AMQP_URL="+s.AMQPURL, "PURCHASED_LISTEN=127.0.0.1:0",
		"PURCHASED_SERVICE_TOKEN="+ServiceToken, "PURCHASED_OPERATOR_TOKEN="+OperatorToken)
	return command
}

// A Result is what a finished command left.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Run runs the binary to its end.
func (s *System) Run(args ...string) Result {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	command := s.Command(args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	err := command.Run()
	require.NotNil(s.t, command.ProcessState, "%v", err)
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: command.ProcessState.ExitCode()}
}

// Exec runs SQL that must succeed.
func (s *System) Exec(sql string, args ...any) {
	s.t.Helper()
	_, err := s.DB.Exec(context.Background(), sql, args...)
	require.NoError(s.t, err)
}

// Count runs a query for one whole number.
func (s *System) Count(sql string, args ...any) (count int) {
	s.t.Helper()
	require.NoError(s.t, s.DB.QueryRow(context.Background(), sql, args...).Scan(&count))
	return count
}

// Await polls, on the test's own goroutine, until the condition holds.
func Await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for interval := 2 * time.Millisecond; !condition(); interval = min(2*interval, 100*time.Millisecond) {
		require.False(t, time.Now().After(deadline), "timed out waiting until %s", what)
		time.Sleep(interval)
	}
}
