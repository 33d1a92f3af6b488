package effects

import (
	"context"
	"crypto/rand"
	"log/slog"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/internal/feed"
	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/migrations"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/outbox/rabbitmq"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// tally is an effect as the manual shows one.
var tally = Effect{
	Name: "tally", Label: "Tally", Done: "raised", Types: []string{purchase.EventCommitted},
	Handler: func(Setup) outbox.Handler {
		return func(_ context.Context, tx *txretry.Tx, events []outbox.Event) error {
			for _, event := range events {
				tx.Queue(`INSERT INTO tally VALUES ($1)`, event.Aggregate)
			}
			return nil
		}
	},
}

// A bench is one effect and its reconciler. The test plays the dispatcher and the broker.
type bench struct {
	*testing.T
	pool       *pgxpool.Pool
	shop       *purchase.Shop
	worker     Worker
	reconciler *Reconciler
	queue      rabbitmq.QueueState
	repaired   int
	last       outbox.Batch
}

func newBench(t *testing.T) *bench {
	t.Parallel()
	pool, err := database.Open(t.Context(), testenv.DatabaseURL(t), 4)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	require.NoError(t, migrations.Apply(t.Context(), pool))
	b := &bench{T: t, pool: pool, shop: purchase.NewShop(pool, pool, purchase.Config{}), queue: rabbitmq.QueueState{Consumers: 1}}
	b.exec(`CREATE TABLE tally (user_id text CONSTRAINT picky CHECK (user_id <> 'poison'))`)
	b.worker, _ = tally.worker(Setup{Pool: pool, Logger: slog.New(slog.DiscardHandler)})
	b.worker.Consumer.Observe = func(_ context.Context, batch outbox.Batch) { b.last = batch }
	b.reconciler = NewReconciler(tally, pool, time.Hour)
	b.reconciler.RepairWith(b.worker,
		func(context.Context, string) (rabbitmq.QueueState, error) { return b.queue, nil },
		func(_ context.Context, _ string, repaired int) { b.repaired += repaired })
	return b
}

func (b *bench) exec(sql string) {
	b.Helper()
	_, err := b.pool.Exec(b.Context(), sql)
	require.NoError(b, err)
}

func (b *bench) texts(sql string) []string {
	b.Helper()
	rows, _ := b.pool.Query(b.Context(), sql)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(b, err)
	return texts
}

func (b *bench) tallied() []string { return b.texts(`SELECT user_id FROM tally ORDER BY 1`) }

func (b *bench) credit(user purchase.UserID) outbox.Event {
	outcome, err := b.shop.Submit(b.Context(), purchase.Request{User: user, Key: purchase.Key(rand.Text()), Command: purchase.Credit{Currency: "gold", Amount: 1}})
	require.NoError(b, err)
	return outcome.Operation.Event(nil)
}

func (b *bench) publishAll() { b.exec(`DELETE FROM outbox_events WHERE dead_at IS NULL`) }

func (b *bench) deliver(events ...outbox.Event) {
	_, err := b.worker.Apply(b.Context(), events)
	require.NoError(b, err)
}

// reconcile takes steps as if some seconds passed between them.
func (b *bench) reconcile() {
	b.Helper()
	_, err := feed.Number(b.Context(), b.pool)
	require.NoError(b, err)
	for range 8 {
		r := b.reconciler
		if r.reviewDue, r.pruneDue = (time.Time{}), (time.Time{}); !r.suspectsSince.IsZero() {
			r.suspectsSince = r.suspectsSince.Add(-lossGrace)
		}
		_, err := r.Step(b.Context())
		require.NoError(b, err)
	}
}

func TestOnlyWhatIsLostIsRepaired(t *testing.T) {
	b := newBench(t)
	b.deliver(b.credit("delivered"))
	lost := b.credit("lost")
	b.reconcile()
	assert.Zero(t, b.repaired, "it is still in the outbox")

	b.publishAll()
	for _, b.queue = range []rabbitmq.QueueState{{Waiting: 1, Consumers: 1}, {Consumers: 0}} {
		b.reconcile()
		assert.Zero(t, b.repaired, "it may be late: %+v", b.queue)
		lag, err := b.reconciler.Lag()
		require.NoError(t, err)
		assert.Positive(t, lag.Consumer)
	}
	assert.Empty(t, b.texts(`SELECT effect FROM effect_gaps`), "a stopped consumer costs no rows")

	b.queue = rabbitmq.QueueState{Consumers: 1}
	b.reconcile()
	b.deliver(lost)
	assert.Equal(t, 1, b.repaired)
	assert.Equal(t, []string{"delivered", "lost"}, b.tallied())
	assert.Empty(t, b.texts(`SELECT effect FROM effect_gaps`))
	lag, _ := b.reconciler.Lag()
	assert.Zero(t, lag)
}

func TestPruningLetsNoCopyHaveAnEffectAndNoDeadLetterLoseIts(t *testing.T) {
	b := newBench(t)
	b.reconciler.retention = 0
	done, parked, dead := b.credit("done"), b.credit("poison"), b.credit("dead")
	b.credit("skipped")
	b.credit("zed")
	b.exec(`UPDATE outbox_events SET status = 'DEAD', dead_at = now(), last_error = '' WHERE aggregate IN ('dead', 'skipped')`)
	b.publishAll()
	b.deliver(done, parked)
	letters, err := outbox.DeadLetters(t.Context(), b.pool, 0, 10)
	require.NoError(t, err)
	_, err = outbox.Skip(t.Context(), b.pool, outbox.OneLetter(letters[1].ID), "")
	require.NoError(t, err)
	b.reconcile()
	assert.Equal(t, []string{"done", "zed"}, b.tallied(), "dead letters hold up no repair, and get none")
	assert.NotContains(t, b.texts(`SELECT event_id FROM outbox_handled`), done.ID)

	b.deliver(done)
	assert.Equal(t, 1, b.last.Duplicates)
	found, err := tally.appendIfPruned(t.Context(), b.pool, done, nil)
	require.NoError(t, err)
	assert.NotNil(t, found[0].AppliedAt)
	found, err = tally.appendIfPruned(t.Context(), b.pool, dead, nil)
	require.NoError(t, err)
	assert.Empty(t, found)

	// One is redriven and arrives. The other is redriven and then lost.
	b.exec(`ALTER TABLE tally DROP CONSTRAINT picky; DELETE FROM outbox_events`)
	b.deliver(parked)
	b.reconcile()
	b.deliver(done, parked, dead)
	assert.Equal(t, []string{"dead", "done", "poison", "zed"}, b.tallied())
}

func TestAnOperationAfterAClockStepOnlyLooksPruned(t *testing.T) {
	b := newBench(t)
	b.exec(`INSERT INTO effect_pruned VALUES ('tally', 'ffffffff-ffff-ffff-ffff-ffffffffffff', now())`)
	numbered := b.credit("alice")
	_, err := feed.Number(t.Context(), b.pool)
	require.NoError(t, err)
	unnumbered, lost := b.credit("bob"), b.credit("carol")
	b.publishAll()
	b.deliver(numbered, unnumbered)
	assert.Equal(t, []string{"alice", "bob"}, b.tallied())
	b.reconcile()
	b.deliver(numbered, unnumbered, lost)
	assert.Equal(t, []string{"alice", "bob", "carol"}, b.tallied())
}

func TestAnEventOfAnotherDatabaseHasNoEffect(t *testing.T) {
	b := newBench(t)
	own := b.credit("alice")
	foreign := own
	foreign.ID = purchase.FirstIDAt(time.Now()).String()
	b.deliver(own, foreign)
	assert.Len(t, b.last.Foreign, 1)
	assert.Equal(t, []string{"alice"}, b.tallied())
	assert.Equal(t, []string{own.ID}, b.texts(`SELECT event_id FROM outbox_handled`))
}

func TestEveryEffectCanBeCheckedAgainstTheLedger(t *testing.T) {
	for _, effect := range All {
		assert.NotEmpty(t, effect.Kinds(), effect.Name)
		assert.NotContains(t, effect.Types, purchase.EventRewarded, effect.Name)
		assert.Regexp(t, `^[a-z_]+$`, effect.Name)
	}
}
