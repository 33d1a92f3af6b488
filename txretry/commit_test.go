package txretry_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/txretry"
)

// behindProxy returns a pool whose one connection has already run withdraw, so
// that its statements are prepared. The first account is left with 90.
func behindProxy(t *testing.T, b bank) (*pgxpool.Pool, *testenv.Proxy) {
	t.Helper()
	proxy := testenv.NewProxy(t, b.url)
	pool := openPool(t, proxy.URL(), 1)
	_, err := txretry.Run(t.Context(), pool, withdraw)
	require.NoError(t, err)
	return pool, proxy
}

// withdrawThen calls last when only the batch with COMMIT is left to send.
func withdrawThen(last func()) func(context.Context, *txretry.Tx) (int, error) {
	return func(ctx context.Context, tx *txretry.Tx) (int, error) {
		defer last()
		return withdraw(ctx, tx)
	}
}

func TestUnansweredCommitIsUnknownAndNotRetried(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		action  testenv.Action
		timeout time.Duration
		balance string
	}{
		"COMMIT is lost":    {testenv.Cut, patience, "90"},
		"its reply is lost": {testenv.LoseReply, patience, "80"},
		"COMMIT is late":    {testenv.Hold, 50 * time.Millisecond, "80"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBank(t)
			pool, proxy := behindProxy(t, b)
			var (
				fault *testenv.Injection
				h     history
			)

			left, err := txretry.Run(t.Context(), pool, withdrawThen(func() {
				fault = proxy.Inject(testenv.Fault{Direction: testenv.ToServer, Action: c.action})
			}), txretry.WithCommitTimeout(c.timeout), h.option())

			require.ErrorIs(t, err, txretry.ErrCommitUnknown)
			assert.True(t, txretry.Transient(err))
			assert.Zero(t, left)
			assert.Equal(t, []txretry.Outcome{txretry.Unknown}, h.outcomes)
			if c.action == testenv.Hold {
				// pgx asks the server to cancel, which must not race the late COMMIT.
				proxy.Refuse()
			}
			fault.Remove()
			b.await(t, "balance = "+c.balance+" from account where id = 1")
		})
	}
}

func TestCancellingDuringCommitStillReportsSuccess(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	pool, proxy := behindProxy(t, b)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()

	left, err := txretry.Run(ctx, pool, withdrawThen(func() {
		proxy.Inject(testenv.Fault{
			Direction: testenv.ToServer, Action: testenv.Hold, Delay: 50 * time.Millisecond,
			Match: func([]byte) bool { cancel(); return true },
		})
	}))

	require.NoError(t, err)
	require.Error(t, ctx.Err())
	assert.Equal(t, 80, left)
	assert.Equal(t, 80, b.balance(t, 1))
}

func TestCancellingBeforeCommitRollsBack(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	ctx, cancel := context.WithCancel(t.Context())

	_, err := txretry.Run(ctx, b.Pool, withdrawThen(cancel))

	require.ErrorIs(t, err, context.Canceled)
	require.NotErrorIs(t, err, txretry.ErrCommitUnknown)
	b.assertUntouched(t)
}

func TestCancellingEndsAWaitForALock(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	rival, err := b.Begin(t.Context())
	require.NoError(t, err)
	_, err = rival.Exec(t.Context(), addBalance, 1, 1)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var group errgroup.Group
	group.Go(func() error {
		_, err := txretry.Run(ctx, b.Pool, func(ctx context.Context, tx *txretry.Tx) (any, error) {
			return tx.Exec(ctx, addBalance, 1, -10)
		})
		return err
	})
	b.await(t, someoneWaitsForLock)

	cancel()

	assert.ErrorIs(t, group.Wait(), context.Canceled)
	require.NoError(t, rival.Rollback(t.Context()))
	b.assertUntouched(t)
}

func TestLinkLostBeforeCommitIsAKnownTransientFailure(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	pool, proxy := behindProxy(t, b)
	proxy.Inject(testenv.Fault{Direction: testenv.ToServer, Action: testenv.LoseReply})

	_, err := txretry.Run(t.Context(), pool, withdraw)

	require.NotErrorIs(t, err, txretry.ErrCommitUnknown)
	assert.True(t, txretry.Transient(err), err)
	left, err := txretry.Run(t.Context(), pool, withdraw)
	require.NoError(t, err)
	assert.Equal(t, 80, left)
}

func TestQueuedReadsAndWritesTakeTwoRoundTrips(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	pool, proxy := behindProxy(t, b)
	swap := func(ctx context.Context, tx *txretry.Tx) (any, error) {
		var first, second int
		tx.Queue(readBalance, 1).QueryRow(func(row pgx.Row) error { return row.Scan(&first) })
		tx.Queue(readBalance, 2).QueryRow(func(row pgx.Row) error { return row.Scan(&second) })
		err := tx.Flush(ctx)
		tx.Queue(addBalance, 1, second-first)
		tx.Queue(addBalance, 2, first-second)
		return nil, err
	}
	_, err := txretry.Run(t.Context(), pool, swap) // prepares the statements
	require.NoError(t, err)
	var sends atomic.Int32
	proxy.Inject(testenv.Fault{Direction: testenv.ToServer, Match: func([]byte) bool { sends.Add(1); return false }})

	_, err = txretry.Run(t.Context(), pool, swap)

	require.NoError(t, err)
	assert.EqualValues(t, 2, sends.Load())
	assert.Equal(t, []int{90, 100}, []int{b.balance(t, 1), b.balance(t, 2)})
}
