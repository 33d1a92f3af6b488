package database

import (
	"context"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/txretry"
)

const patience = 30 * time.Second

func openPools(t *testing.T, url string, writes, shared int32) Pools {
	t.Helper()
	pools, err := OpenPools(t.Context(), url, writes, shared)
	require.NoError(t, err)
	t.Cleanup(pools.Close)
	return pools
}

func hold(ctx context.Context, t *testing.T, pool *pgxpool.Pool, count int) (held []*pgxpool.Conn) {
	t.Helper()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for range count {
		conn, err := pool.Acquire(ctx)
		require.NoError(t, err)
		t.Cleanup(conn.Release)
		held = append(held, conn)
	}
	return held
}

func TestEachKindOfWorkTakesHalfOfWhatIsLeft(t *testing.T) {
	t.Parallel()
	pool := openPools(t, testenv.DatabaseURL(t), 1, 8).Shared
	for range 2 { // the second round shows that waits and releases left nothing behind
		var held []*pgxpool.Conn
		for i, share := range []int{4, 2, 1, 1} {
			ctx := WithShare(t.Context(), string(rune('a'+i)))
			held = append(held, hold(ctx, t, pool, share)...)
			ctx, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
			require.ErrorIs(t, pool.Ping(ctx), context.DeadlineExceeded)
			cancel()
		}
		for _, conn := range held {
			conn.Release()
		}
	}
}

func TestCallersWaitForAnOpenConnectionWhenNoMoreAreAllowed(t *testing.T) {
	t.Parallel()
	pools := openPools(t, testenv.LimitedDatabaseURL(t, 3), 4, 8)
	var callers errgroup.Group
	for i := range 40 {
		callers.Go(func() (err error) {
			for n := 0; n < 10 && err == nil; n++ {
				_, err = []*pgxpool.Pool{pools.Writes, pools.Shared}[i%2].Exec(t.Context(), `SELECT pg_sleep(0.001)`)
			}
			return err
		})
	}
	require.NoError(t, callers.Wait())
}

func TestWritersGetAConnectionAlthoughReadersOpenedAll(t *testing.T) {
	t.Parallel()
	pools := openPools(t, testenv.LimitedDatabaseURL(t, 3), 4, 8)
	for _, conn := range hold(t.Context(), t, pools.Shared, 3) {
		conn.Release()
	}
	require.NoError(t, Writable(t.Context(), pools.Writes))
}

func TestAPoolWithNothingOpenReportsWhyItCannotConnect(t *testing.T) {
	t.Parallel()
	link := testenv.NewProxy(t, testenv.DatabaseURL(t))
	pools := openPools(t, link.URL(), 1, 1)
	link.Refuse()
	require.ErrorContains(t, pools.Writes.Ping(t.Context()), "failed to connect")
	link.Accept()
	require.NoError(t, pools.Writes.Ping(t.Context()))
}

func TestOfSeveralServersOnlyAWritableOneIsUsed(t *testing.T) {
	t.Parallel()
	one, err := url.Parse(testenv.DatabaseURL(t) + "&default_transaction_read_only=on")
	require.NoError(t, err)
	assert.ErrorIs(t, Writable(t.Context(), openPools(t, one.String(), 1, 1).Writes), ErrReadOnly)

	two, err := url.Parse(testenv.NewProxy(t, one.String()).URL())
	require.NoError(t, err)
	two.Host += "," + one.Host
	_, err = OpenPools(t.Context(), two.String(), 1, 1)
	assert.ErrorContains(t, err, "read only")
}

func TestTheLenderCostsATransactionNoRoundTrip(t *testing.T) {
	t.Parallel()
	link := testenv.NewProxy(t, testenv.DatabaseURL(t))
	pool := openPools(t, link.URL(), 1, 1).Writes
	var sends atomic.Int32
	link.Inject(testenv.Fault{Match: func([]byte) bool { sends.Add(1); return false }})

	for range 2 { // the first time prepares the statements
		_, err := txretry.Run(t.Context(), pool, func(ctx context.Context, tx *txretry.Tx) (any, error) {
			sends.Store(0) // after any ping
			return nil, tx.QueryRow(ctx, `SELECT 1`).Scan(nil)
		})
		require.NoError(t, err)
	}

	assert.EqualValues(t, 2, sends.Load())
}
