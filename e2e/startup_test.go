package e2e

import (
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

func TestAnUnsafeSetUpIsRefusedByName(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	for flag, cause := range map[string]string{
		"--service-token=":                               "PURCHASED_SERVICE_TOKEN is required",
		"--operator-token=hunter2":                       "at least 16 characters",
		"--service-token=" + harness.OperatorToken:       "must differ",
		"--outbox-lease=9s":                              "must be longer than the publish timeout",
		"--refusal-retention=1h":                         "at least 24h",
		"--database-connections=1":                       "at least 2",
		"--roles=api,mailer":                             "mailer",
		"--amqp-url=http://user:hunter2@127.0.0.1":       "PURCHASED_AMQP_URL",
		"--database-url=postgres://user:hunter2@[oops/x": "database URL",
	} {
		result := system.Run("serve", flag)
		assert.NotZero(t, result.ExitCode, flag)
		assert.Contains(t, result.Stderr, cause)
		assert.NotContains(t, result.Stderr, "hunter2")
	}
}

func TestMigrationsAreSafeTogetherAndRefuseANewerSchema(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	var together sync.WaitGroup
	for range 4 {
		together.Go(func() {
			result := system.Run("migrate")
			assert.Zero(t, result.ExitCode, result.Stderr)
		})
	}
	together.Wait()
	assert.Equal(t, 1, system.Count(`SELECT count(*) FROM schema_version WHERE version_id = 1`))

	system.Exec(`INSERT INTO schema_version (version_id, is_applied) VALUES (999, true)`)
	result := system.Run("serve")
	assert.Equal(t, 1, result.ExitCode)
	assert.Contains(t, result.Stderr, "schema is newer than this program")
}

func TestSIGTERMLetsAnAcceptedRequestFinish(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	shop.PutItem("gem", 0)
	assert.Equal(t, "ready\n", shop.Run("health").Stdout)
	blocker, err := system.DB.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = blocker.Rollback(t.Context()) }()
	_, err = blocker.Exec(t.Context(), `LOCK TABLE outcomes`)
	require.NoError(t, err)

	answer := meanwhile(func() harness.Response { return shop.Buy("ann", "gem") })
	harness.Await(t, "the purchase waits", func() bool {
		return system.Count(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%key_hash%'`) > 0
	})
	shop.Signal(syscall.SIGTERM)
	harness.Await(t, "the shutdown begins", func() bool { return strings.Contains(shop.Log(), "shutting down") })
	require.NoError(t, blocker.Rollback(t.Context()))

	answer().Expect(http.StatusCreated)
	assert.Zero(t, shop.Stop())
	assert.Equal(t, 1, shop.Run("health").ExitCode)
}

func TestStalledClientsAreDroppedAndHoldUpNobody(t *testing.T) {
	t.Parallel()
	shop := harness.New(t).Start()
	const head = "POST /users/ann/credits HTTP/1.1\r\nHost: shop\r\nIdempotency-Key: k\r\nAuthorization: Bearer " + harness.ServiceToken + "\r\n"
	var stalled []net.Conn
	for _, sent := range []string{"", head, head + "Content-Length: 20\r\n\r\n" + `{"amount":1}`} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(shop.URL, "http://"))
		require.NoError(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, sent)
		require.NoError(t, err)
		stalled = append(stalled, conn)
	}
	shop.Credit("ann", 5)
	for _, conn := range stalled {
		require.NoError(t, conn.SetReadDeadline(time.Now().Add(harness.Patience)))
		_, err := io.ReadAll(conn)
		assert.NoError(t, err, "the service should hang up")
	}
	assert.EqualValues(t, 5, shop.Gold("ann"))
}
