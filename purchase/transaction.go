package purchase

import (
	"context"
	"errors"

	"github.com/purchased/purchased/purchase/internal/batch"
	"github.com/purchased/purchased/txretry"
)

// transact decides a group of requests in one SERIALIZABLE transaction.
//
// The closure may run several times, so it touches nothing but tx and its own
// book. The mail and the sales counter are not here: save appends events to the
// outbox, and only a commit lets them out.
func (s *Shop) transact(ctx context.Context, requests []keyedRequest, cached *terms, locks lockPlan) (*book, error) {
	return txretry.Run(ctx, s.writes, func(ctx context.Context, tx *txretry.Tx) (*book, error) {
		locks.passGate(tx)

		book, err := loadBook(ctx, tx, requests, cached)
		if err != nil {
			return nil, err
		}
		for _, request := range requests {
			book.decide(request)
		}
		return book, book.save(tx)
	}, txretry.WithCommitTimeout(groupTimeout), txretry.WithObserver(s.observer(requests)))
}

// diagnose lists every reason for which the closure runs again, but the usual
// one: after a serialization failure or a deadlock, txretry.Run repeats it by itself.
// In each case the attempt has rolled back.
func diagnose(err error) batch.Diagnosis {
	switch {
	case IsUsedKey(err):
		// A request is a replay. The group runs again, and looks its keys up first.
		return batch.Diagnosis{Cause: batch.Stale}
	case errors.Is(err, errGateBusy):
		// The group waits, and then goes on without taking turns.
		return batch.Diagnosis{Cause: batch.Busy}
	case errors.Is(err, errStockLocked):
		// Buyers wait by item, so that other items sell on.
		return batch.Diagnosis{Cause: batch.Locked, Key: byItems}
	case isLockTimeout(err):
		// Requests wait by user, so that other users go on.
		return batch.Diagnosis{Cause: batch.Locked, Key: byUser}
	case !txretry.Transient(err), errors.Is(err, txretry.ErrRetriesExhausted):
		// The group is split until the request at fault fails alone.
		return batch.Diagnosis{Cause: batch.Faulty, Key: byUser}
	default:
		// The database is away. Nothing runs again: the clients resend.
		return batch.Diagnosis{Cause: batch.Outage}
	}
}
