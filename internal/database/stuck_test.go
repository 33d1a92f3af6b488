package database

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/testenv"
)

// abandon sends statements without the Sync that would end their batch, and
// reads no answer. It returns the session's process id.
func abandon(t *testing.T, url string, statements ...string) int32 {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Conn().Close() })
	for _, sql := range statements {
		conn.Frontend().Send(&pgproto3.Parse{Query: sql})
		conn.Frontend().Send(&pgproto3.Bind{})
		conn.Frontend().Send(&pgproto3.Execute{})
	}
	require.NoError(t, conn.Frontend().Flush())
	return int32(conn.PID())
}

func TestTheWatchdogEndsOurStuckSessionsAndNoOthers(t *testing.T) {
	t.Parallel()
	const (
		write = `INSERT INTO wallets VALUES (1)`
		flood = `SELECT repeat('x', 1000) FROM generate_series(1, 50000) LEFT JOIN wallets ON false`
	)
	here, elsewhere := testenv.DatabaseURL(t), testenv.DatabaseURL(t)
	pool := openPools(t, here, 1, 1).Writes
	for _, url := range []string{here, elsewhere} {
		_, err := openPools(t, url, 1, 1).Shared.Exec(t.Context(), `CREATE TABLE wallets (n int); CREATE SCHEMA other; CREATE TABLE other.wallets (n int)`)
		require.NoError(t, err)
	}
	ours := here + "&application_name=purchased"
	idle, err := pgconn.Connect(t.Context(), ours)
	require.NoError(t, err)
	defer idle.Close(context.Background())
	require.NoError(t, idle.Exec(t.Context(), `BEGIN;`+write).Close())
	spared := map[string]int32{
		"a repair between statements":  int32(idle.PID()),
		"a long migration":             abandon(t, ours, `BEGIN`, write, `SELECT pg_sleep(600)`),
		"an audit that is read slowly": abandon(t, ours, `BEGIN`, flood),
		"a COPY that is fed slowly":    abandon(t, here, `COPY wallets FROM STDIN`),
		"another program":              abandon(t, here+"&application_name=psql", `BEGIN`, write),
		"another schema":               abandon(t, here, `BEGIN`, `INSERT INTO other.wallets VALUES (1)`),
		"another database":             abandon(t, elsewhere, `BEGIN`, write),
	}
	stuck := []int32{
		abandon(t, ours, `BEGIN`, write),
		abandon(t, here, `BEGIN`, write), // older releases have no name
		abandon(t, ours, `BEGIN`, write, flood),
		abandon(t, ours, `SELECT pg_advisory_xact_lock(1)`),
	}

	watchdog, ended := &Watchdog{Pool: pool}, []int32(nil)
	require.Eventually(t, func() bool {
		now, err := watchdog.Look(t.Context())
		ended = append(ended, now...)
		return assert.NoError(t, err) && len(ended) >= len(stuck) && len(now) == 0
	}, patience, 300*time.Millisecond)

	assert.ElementsMatch(t, stuck, ended)
	for name, pid := range spared {
		var alive bool
		require.NoError(t, pool.QueryRow(t.Context(), `SELECT count(*) = 1 FROM pg_stat_activity WHERE pid = $1`, pid).Scan(&alive))
		assert.True(t, alive, name)
	}
}
