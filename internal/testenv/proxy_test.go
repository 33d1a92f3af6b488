package testenv_test

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/testenv"
)

func TestProxy(t *testing.T) {
	t.Parallel()
	direct := testenv.Pool(t)
	_, err := direct.Exec(t.Context(), "CREATE TABLE marks (name text)")
	require.NoError(t, err)

	committed := func(t *testing.T) (found bool) {
		require.NoError(t, direct.QueryRow(t.Context(), "SELECT count(*) > 0 FROM marks WHERE name = $1", t.Name()).Scan(&found))
		return found
	}
	// begin leaves a transaction that lacks only its COMMIT.
	begin := func(t *testing.T) (*testenv.Proxy, pgx.Tx) {
		proxy := testenv.NewProxy(t, direct.Config().ConnString())
		conn, err := pgx.Connect(t.Context(), proxy.URL())
		require.NoError(t, err)
		tx, err := conn.Begin(t.Context())
		require.NoError(t, err)
		_, err = tx.Exec(t.Context(), "INSERT INTO marks VALUES ($1)", t.Name())
		require.NoError(t, err)
		return proxy, tx
	}
	commitBriefly := func(t *testing.T, tx pgx.Tx) error {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		return tx.Commit(ctx)
	}
	onCommit := func(action testenv.Action) testenv.Fault {
		return testenv.Fault{Match: testenv.Contains("COMMIT"), Action: action}
	}

	t.Run("cut at a chunk", func(t *testing.T) {
		proxy, tx := begin(t)
		fault := proxy.Inject(onCommit(testenv.Cut))
		require.Error(t, tx.Commit(t.Context()))
		require.Equal(t, 1, fault.Hits())
		require.False(t, committed(t))
	})
	t.Run("drop", func(t *testing.T) {
		proxy, tx := begin(t)
		proxy.Inject(onCommit(testenv.Drop))
		require.ErrorIs(t, commitBriefly(t, tx), context.DeadlineExceeded)
		require.False(t, committed(t))
	})
	t.Run("lose the reply", func(t *testing.T) {
		proxy, tx := begin(t)
		proxy.Inject(onCommit(testenv.LoseReply))
		require.Error(t, tx.Commit(t.Context()))
		require.True(t, committed(t))
	})
	t.Run("hold until the client has left", func(t *testing.T) {
		proxy, tx := begin(t)
		fault := proxy.Inject(onCommit(testenv.Hold))
		go func() {
			<-fault.Hit()
			_ = tx.Conn().PgConn().Conn().Close()
		}()
		require.Error(t, tx.Commit(t.Context()))
		require.False(t, committed(t))
		fault.Remove()
		require.Eventually(t, func() bool { return committed(t) }, time.Minute, 10*time.Millisecond)
	})
	t.Run("silence", func(t *testing.T) {
		proxy, tx := begin(t)
		proxy.Silence()
		require.ErrorIs(t, commitBriefly(t, tx), context.DeadlineExceeded)
		require.False(t, committed(t))
		proxy.Cut()
		proxy.Resume()
		_, err := pgx.Connect(t.Context(), proxy.URL())
		require.NoError(t, err)
	})
	t.Run("refuse and cut", func(t *testing.T) {
		proxy, tx := begin(t)
		proxy.Refuse()
		_, err := pgx.Connect(t.Context(), proxy.URL())
		require.Error(t, err)
		require.NoError(t, tx.Conn().Ping(t.Context()))
		proxy.Cut()
		require.Error(t, tx.Commit(t.Context()))
		proxy.Accept()
		_, err = pgx.Connect(t.Context(), proxy.URL())
		require.NoError(t, err)
	})
}
