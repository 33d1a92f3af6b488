package campaign

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/internal/storable"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

const (
	// A campaign adds events only while fewer than this wait, so a receipt has
	// a fraction of a second's publishing ahead of it at most.
	maxDueEvents = 1000
	outboxRest   = 100 * time.Millisecond
	// A smaller chunk meets fewer purchases, so shrinking beats trying on.
	chunkAttempts = 3
	// One user cannot shrink. These attempts reach the one that runs alone.
	loneAttempts = 6
)

// A Worker delivers running campaigns. Any number may run, on any instances.
type Worker struct {
	Pool *pgxpool.Pool
	// Appended, if set, is called after a commit that added events to the outbox.
	Appended func()
}

// Step takes one turn on one lane, and reports whether there was one to take.
//
// When a transaction fails, the lane's next takes half as many users, and each
// success doubles the number again. So the user at fault ends up alone.
func (w *Worker) Step(ctx context.Context) (worked bool, err error) {
	t, err := takeTurn(ctx, w.Pool)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	publishes := t.terms.publishEvents && t.terms.grants()
	if publishes {
		due, err := outbox.CountDue(ctx, w.Pool, maxDueEvents)
		if err != nil {
			return true, err
		}
		if due >= maxDueEvents {
			return true, t.giveBack(ctx, w.Pool, t.stride, outboxRest)
		}
	}
	attempts := chunkAttempts
	if len(t.users) == 1 {
		attempts = loneAttempts
	}
	if _, err := txretry.Run(ctx, w.Pool, t.deliver, txretry.WithMaxAttempts(attempts)); err != nil {
		return true, w.isolate(ctx, t, err)
	}
	if publishes && w.Appended != nil {
		w.Appended()
	}
	return true, nil
}

func (w *Worker) isolate(ctx context.Context, t *turn, cause error) error {
	busy := purchase.IsBusy(cause)
	switch {
	case !busy && txretry.Transient(cause):
		// An outage is no recipient's fault. The stride still shrinks, in case a
		// timeout was the chunk's. If the chunk did commit, the turn is over and
		// this changes nothing.
		return errors.Join(fmt.Errorf("deliver campaign %q: %w", t.campaign, cause), t.giveBack(ctx, w.Pool, max(1, len(t.users)/2), 0))
	case len(t.users) > 1:
		return t.giveBack(ctx, w.Pool, len(t.users)/2, 0)
	}
	detail := storable.Text(cause.Error())
	_, err := txretry.Run(ctx, w.Pool, func(ctx context.Context, tx *txretry.Tx) (struct{}, error) {
		if busy {
			return struct{}{}, t.postpone(ctx, tx)
		}
		return struct{}{}, t.fail(ctx, tx, problem.DeliveryError, detail)
	})
	return err
}
