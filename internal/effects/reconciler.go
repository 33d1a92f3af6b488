package effects

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/feed"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

const (
	// Entries in one step.
	checkBatch = 5000
	// An event that has left the outbox has its effect within milliseconds, or is late, or is lost.
	lossGrace = 3 * time.Second
	// How often gaps are looked at again, and an effect is noted to be on.
	reviewInterval = 3 * time.Second
)

// A Reconciler follows the feed and checks that each operation had one effect.
// That gives the effect's lag and, in a process that consumes, repairs what the
// broker lost. Any number may run: they share their place in the database.
type Reconciler struct {
	effect Effect
	pool   *pgxpool.Pool
	// repairer is nil in a process that does not consume.
	repairer *repairer
	// retention is how long a dedup marker is kept.
	retention time.Duration

	started    time.Time
	registered bool
	// settled is the end of the feed at the step before. Later events are still on their way.
	settled feed.Position
	// What is missing up to suspectsUntil has been since suspectsSince.
	suspectsUntil feed.Position
	suspectsSince time.Time
	// halted says that the last check stopped at an event that was on its way.
	halted bool
	// The review of gaps goes on after this one.
	reviewAfter          purchase.EntryID
	reviewDue, pruneDue  time.Time
	checkLag, reviewsLag time.Duration

	mu     sync.Mutex
	latest Lag
	err    error
}

// A Lag says how late an effect is.
type Lag struct {
	// Consumer is the age of the oldest event that has left the outbox and has not reached the effect.
	Consumer time.Duration
	// Sender is the age of the oldest job that waits for an outside server.
	Sender time.Duration
}

// NewReconciler returns a reconciler that only measures, until [Reconciler.RepairWith].
func NewReconciler(effect Effect, pool *pgxpool.Pool, retention time.Duration) *Reconciler {
	return &Reconciler{effect: effect, pool: pool, retention: retention, started: time.Now(), err: errors.New("not measured yet")}
}

// Effect is the effect that it checks.
func (r *Reconciler) Effect() Effect { return r.effect }

// Lag is what the latest step found, or why it found nothing.
func (r *Reconciler) Lag() (Lag, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest, r.err
}

// Step does a bounded piece of work, and reports whether more is waiting. Call it about once a second.
func (r *Reconciler) Step(ctx context.Context) (more bool, err error) {
	var lag Lag
	if more, err = r.step(ctx); err == nil && r.effect.Outside() {
		lag.Sender, _, err = outbox.SenderLag(ctx, r.pool, r.effect.Name)
	}
	lag.Consumer = max(r.checkLag, r.reviewsLag)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest, r.err = lag, err
	return more, err
}

func (r *Reconciler) step(ctx context.Context) (more bool, err error) {
	if !r.registered {
		if err := r.register(ctx); err != nil {
			return false, err
		}
		r.registered = true
	}
	// While a repair fails, the check must not add gaps without end.
	if now := time.Now(); now.After(r.reviewDue) {
		if more, err = r.review(ctx); err != nil || more {
			return more, err
		}
		r.reviewDue = now.Add(reviewInterval)
	}
	if more, err = r.check(ctx); err != nil || r.repairer == nil || time.Now().Before(r.pruneDue) {
		return more, err
	}
	moreToPrune, err := r.prune(ctx)
	if !moreToPrune {
		r.pruneDue = time.Now().Add(pruneInterval)
	}
	return more || moreToPrune, err
}

// An effect inside the database is owed for all of history. One outside is owed
// only for the time when some process had it turned on.
const (
	registerSQL        = `INSERT INTO effect_progress (effect) VALUES ($1) ON CONFLICT DO NOTHING`
	registerOutsideSQL = `
INSERT INTO effect_progress AS known (effect, position, entry, pruned_position, off)
SELECT $1, coalesce(position, 0), last_entry, coalesce(position, 0), tstzrange(NULL, now() - $2::interval)
FROM (SELECT) one LEFT JOIN (SELECT * FROM feed WHERE last_entry < $4 ORDER BY position DESC LIMIT 1) earlier ON true
ON CONFLICT (effect) DO UPDATE SET off = tstzrange(known.seen_on_at + $3::interval, upper(excluded.off)), seen_on_at = now()
WHERE known.seen_on_at + $3::interval < upper(excluded.off)`
)

func (r *Reconciler) register(ctx context.Context) (err error) {
	if r.effect.Outside() {
		_, err = r.pool.Exec(ctx, registerOutsideSQL, r.effect.Name, time.Since(r.started), 3*reviewInterval, purchase.FirstIDAt(r.started))
	} else {
		_, err = r.pool.Exec(ctx, registerSQL, r.effect.Name)
	}
	return err
}
