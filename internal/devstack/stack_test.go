package devstack_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/devstack"
	"github.com/purchased/purchased/internal/testenv"
)

// ownerDirVar turns the test binary into a program that owns a stack.
const ownerDirVar = "DEVSTACK_TEST_OWNER_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(ownerDirVar); dir != "" {
		stack, err := devstack.Start(context.Background(), config(dir))
		if err != nil {
			panic(err)
		}
		fmt.Println(stack.Postgres.URL(), stack.RabbitMQ.URL(), stack.Postgres.PID(), stack.RabbitMQ.PID())
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	testenv.Main(m)
}

func config(dir string) devstack.Config {
	return devstack.Config{Dir: dir, PostgresSettings: map[string]string{"shared_buffers": "16MB"}}
}

// One story, because each start of a broker costs seconds.
func TestDataOutlivesAKilledOwner(t *testing.T) {
	t.Parallel()
	dir := testenv.Dir(t)
	owner := exec.CommandContext(t.Context(), os.Args[0])
	owner.Env, owner.Stderr = append(os.Environ(), ownerDirVar+"="+dir), os.Stderr
	_, err := owner.StdinPipe()
	require.NoError(t, err)
	output, err := owner.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, owner.Start())
	var databaseURL, amqpURL string
	var postgresPID, rabbitPID int
	_, err = fmt.Fscan(bufio.NewReader(output), &databaseURL, &amqpURL, &postgresPID, &rabbitPID)
	require.NoError(t, err)
	query(t, databaseURL, "CREATE TABLE kept AS SELECT 'yes' AS answer")
	require.NoError(t, channel(t, amqpURL).ExchangeDeclare("kept", "topic", true, false, false, false, nil))

	_, err = devstack.Start(t.Context(), config(dir))
	require.ErrorIs(t, err, devstack.ErrInUse)

	// PostgreSQL loses its watchdog too, so the next run has to end it.
	for pid, command := range family(t, owner.Process.Pid) {
		if strings.Contains(command, "postgres-watchdog") {
			require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	require.NoError(t, owner.Process.Kill())
	require.Error(t, owner.Wait())
	require.Eventually(t, func() bool { return !alive(t, rabbitPID) }, time.Minute, 50*time.Millisecond)
	require.True(t, alive(t, postgresPID))

	stack, err := devstack.Start(t.Context(), config(dir))
	require.NoError(t, err)
	t.Cleanup(func() { _ = stack.Close() })
	require.False(t, alive(t, postgresPID))
	require.Equal(t, "yes", query(t, stack.Postgres.URL(), "SELECT answer FROM kept"))
	require.Equal(t, "on", query(t, stack.Postgres.URL(), "SHOW fsync"))
	require.NoError(t, channel(t, stack.RabbitMQ.URL()).ExchangeDeclarePassive("kept", "topic", true, false, false, false, nil))

	_, err = pgx.Connect(t.Context(), stack.Postgres.URL()+"&password=wrong")
	require.ErrorContains(t, err, "password authentication failed")
	users, err := stack.RabbitMQ.Ctl(t.Context(), "list_users")
	require.NoError(t, err)
	require.Contains(t, users, "purchased")
	require.NotContains(t, users, "guest")

	// Both servers, their children, and the port mapper.
	processes := family(t, stack.Postgres.PID(), stack.RabbitMQ.PID(), portMapperPID(t, dir))
	var listeners []netip.Addr
	for pid := range processes {
		listeners = append(listeners, listenersOf(t, pid)...)
	}
	require.GreaterOrEqual(t, len(listeners), 3, "AMQP, Erlang distribution and epmd")
	for _, listener := range listeners {
		require.True(t, listener.IsLoopback(), listener)
	}
	require.Equal(t, "127.0.0.1", query(t, stack.Postgres.URL(), "SHOW listen_addresses"))
	require.NoError(t, stack.Close())
	for pid, command := range processes {
		require.Eventually(t, func() bool { return !alive(t, pid) }, time.Minute, 50*time.Millisecond, command)
	}
}

func TestPostgresRestartsAndHandsOverToStandby(t *testing.T) {
	t.Parallel()
	primary := testenv.OwnPostgres(t)
	databaseURL := primary.URL()
	query(t, databaseURL, "CREATE TABLE kept AS SELECT 'yes' AS answer")
	for _, end := range []func() error{primary.Kill, primary.Stop} {
		require.NoError(t, end())
		require.Zero(t, primary.PID())
		require.NoError(t, primary.Start(t.Context()))
		require.Equal(t, "yes", query(t, databaseURL, "SELECT answer FROM kept"))
	}

	cfg, err := testenv.Config()
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(cfg.Dir) })
	cfg.StandbyOf = primary
	standby, err := devstack.StartPostgres(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { _ = standby.Close() })
	require.Equal(t, "t", query(t, standby.URL(), "SELECT pg_is_in_recovery()"))
	require.NoError(t, standby.Promote(t.Context()))
	require.Equal(t, "yes", query(t, standby.URL(), "DELETE FROM kept RETURNING answer"))
}

func TestFailedStartNamesItsCause(t *testing.T) {
	t.Parallel()
	cfg := config(testenv.Dir(t))
	cfg.PostgresSettings["no_such_setting"] = "1"
	_, err := devstack.StartPostgres(t.Context(), cfg)
	require.ErrorContains(t, err, `unrecognized configuration parameter "no_such_setting"`)
}

func TestOverrideWithoutProgramsIsRefused(t *testing.T) {
	t.Setenv(devstack.RabbitMQBinVar, t.TempDir())
	_, err := devstack.StartRabbitMQ(t.Context(), config(testenv.Dir(t)))
	require.ErrorContains(t, err, devstack.RabbitMQBinVar)
}

// query returns the first value of the result, if there is one, as text.
func query(t *testing.T, databaseURL, sql string) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	require.NoError(t, err)
	if len(results[0].Rows) == 0 {
		return ""
	}
	return string(results[0].Rows[0][0])
}

func channel(t *testing.T, amqpURL string) *amqp.Channel {
	t.Helper()
	conn, err := amqp.Dial(amqpURL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	opened, err := conn.Channel()
	require.NoError(t, err)
	return opened
}

func portMapperPID(t *testing.T, dir string) int {
	t.Helper()
	recorded, err := os.ReadFile(dir + "/rabbitmq/epmd.lock")
	require.NoError(t, err)
	pid, err := strconv.Atoi(string(recorded))
	require.NoError(t, err)
	return pid
}

// family returns the commands of the given live processes and their children.
func family(t *testing.T, parents ...int) map[int]string {
	t.Helper()
	table, err := exec.Command("ps", "-A", "-ww", "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "args=").Output()
	require.NoError(t, err)
	found := map[int]string{}
	for line := range strings.Lines(string(table)) {
		var pid, parent int
		var state string
		_, err := fmt.Sscan(line, &pid, &parent, &state)
		require.NoError(t, err)
		for _, wanted := range parents {
			if (pid == wanted || parent == wanted) && state[0] != 'Z' {
				found[pid] = line
			}
		}
	}
	return found
}

func alive(t *testing.T, pid int) bool { return family(t, pid)[pid] != "" }
