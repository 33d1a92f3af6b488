package txretry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Run calls fn in a SERIALIZABLE transaction and commits it. After a
// serialization failure or a deadlock, from any statement or from COMMIT, it
// waits and calls fn again in a new transaction. It returns the value of the
// attempt that committed, or the zero value and an error.
func Run[T any](ctx context.Context, pool *pgxpool.Pool, fn func(context.Context, *Tx) (T, error), options ...Option) (T, error) {
	var nothing T
	s := newSettings(options)
	if err := s.validate(); err != nil {
		return nothing, err
	}
	waits := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(s.firstWait),
		backoff.WithMultiplier(2),
		backoff.WithMaxInterval(s.longestWait),
		backoff.WithMaxElapsedTime(0),
	)
	for number := 1; ; number++ {
		started := time.Now()
		value, err := attempt(ctx, pool, fn, &s, number)
		outcome := s.judge(err, number)
		for _, observe := range s.observers {
			observe(ctx, Attempt{Number: number, Started: started, Outcome: outcome, Err: err})
		}
		switch outcome {
		case Committed:
			return value, nil
		case Exhausted:
			return nothing, fmt.Errorf("%w after %d attempts: %w", ErrRetriesExhausted, number, err)
		case Unknown, Failed:
			return nothing, err
		case Retried:
		}
		// Not backoff.Retry: on cancellation it would drop the conflict, and it
		// would unwrap a closure's own backoff.Permanent.
		select {
		case <-time.After(waits.NextBackOff()):
		case <-ctx.Done():
			return nothing, fmt.Errorf("%w while waiting to retry: %w", ctx.Err(), err)
		}
	}
}

func (s *settings) judge(err error, number int) Outcome {
	switch {
	case err == nil:
		return Committed
	case errors.Is(err, ErrCommitUnknown):
		return Unknown
	case !isConflict(err):
		return Failed
	case number >= s.maxAttempts:
		return Exhausted
	default:
		return Retried
	}
}

// attempt holds a connection for one transaction only, so that none is held
// during the wait that follows a conflict.
func attempt[T any](ctx context.Context, pool *pgxpool.Pool, fn func(context.Context, *Tx) (T, error), s *settings, number int) (value T, err error) {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return value, fmt.Errorf("%w: %w", errNoConnection, err)
	}
	defer conn.Release()

	tx := newTx(conn.Conn(), s.isolation, number)
	defer tx.end(ctx)

	value, err = fn(ctx, tx)
	tx.closeOpen()
	if err == nil {
		err = tx.commit(ctx, s.commitTimeout)
	}
	switch {
	case errors.Is(err, ErrCommitUnknown):
	case isConflict(tx.failure):
		// Whatever the closure made of the conflict, it saw no valid state.
		err = tx.failure
	case err != nil:
		err = tx.withOrigin(ctx, err)
	}
	return value, err
}
