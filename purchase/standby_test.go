package purchase

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/migrations"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/txretry"
)

func TestNoAnswerOrEventLeavesBeforeTheSynchronousStandbyHasIt(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	pool, err := database.Open(ctx, testenv.OwnPostgres(t).URL(), 4)
	require.NoError(t, err)
	defer pool.Close()
	require.NoError(t, migrations.Apply(ctx, pool))
	await := func(sql string) {
		require.Eventually(t, func() bool { return count(t, pool, sql) > 0 }, time.Minute, 10*time.Millisecond)
	}
	requireStandby := func(name string) {
		for _, sql := range []string{`ALTER SYSTEM SET synchronous_standby_names = '` + name + `'`, `SELECT pg_reload_conf()`} {
			_, err := pool.Exec(ctx, sql)
			require.NoError(t, err)
		}
		await(`SELECT count(*) WHERE current_setting('synchronous_standby_names') = '` + name + `'`)
	}
	shop, request := newShop(pool, Config{}), Request{User: "alice", Key: "once", Command: buy("gift", 1)}
	list(t, shop, "gift", Terms{})

	requireStandby("absent")
	_, err = shop.Submit(ctx, request)
	require.ErrorIs(t, err, txretry.ErrCommitUnknown)
	await(`SELECT count(*) FROM ledger`) // committed on the primary alone
	_, err = shop.Submit(ctx, request)
	require.Error(t, err, "a promotion would lose what this acknowledges")

	const waitingSQL = `SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`
	await(`SELECT count(*) WHERE (` + waitingSQL + `) = 0`)
	var publisher countingPublisher
	dispatcher, err := outbox.NewDispatcher(pool, &publisher, outbox.DispatcherConfig{})
	require.NoError(t, err)
	var running sync.WaitGroup
	defer running.Wait()
	dispatchCtx, stop := context.WithCancel(ctx)
	defer stop()
	running.Go(func() { dispatcher.Run(dispatchCtx) })
	await(`SELECT (` + waitingSQL + `) + count(*) FROM outbox_finished`)
	require.Zero(t, publisher.Load(), "its mail would outlive the purchase")

	requireStandby("")
	outcome, err := shop.Submit(ctx, request)
	require.NoError(t, err)
	require.True(t, outcome.Replayed)
	await(`SELECT count(*) FROM outbox_finished`)
}

type countingPublisher struct{ atomic.Int64 }

func (*countingPublisher) Connect(context.Context) error { return nil }

func (p *countingPublisher) Publish(_ context.Context, messages []outbox.Message) []error {
	p.Add(int64(len(messages)))
	return make([]error, len(messages))
}
