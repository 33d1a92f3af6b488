package purchase

import (
	"context"

	"github.com/purchased/purchased/txretry"
)

// transact decides a group of requests in one SERIALIZABLE transaction.
//
// The closure may run several times, so it touches nothing but tx and its own
// book. The mail and the sales counter are not here: save appends events to the
// outbox, and only a commit lets them out.
func (s *Shop) transact(ctx context.Context, requests []keyedRequest, expectLimitedStock bool, how manner) (verdict, error) {
	needs := needsOf(requests)
	return txretry.Run(ctx, s.pool, func(ctx context.Context, tx *txretry.Tx) (verdict, error) {
		tx.Queue(gateFor(expectLimitedStock, tx.Attempt()))

		book, err := loadBook(ctx, tx, needs, how)
		if err != nil {
			return verdict{}, err
		}
		outcomes := make([]Outcome, len(requests))
		for i, request := range requests {
			outcomes[i] = book.decide(request)
		}
		return verdict{outcomes, book.hasLimitedStock()}, book.save(tx)
	}, txretry.WithCommitTimeout(groupTimeout), txretry.WithObserver(s.observer(requests)))
}

// A verdict is what the attempt that committed found.
type verdict struct {
	outcomes        []Outcome
	hadLimitedStock bool
}

func needsOf(requests []keyedRequest) []need {
	needs := make([]need, len(requests))
	for i, request := range requests {
		needs[i] = need{user: request.User, footprint: request.Command.touches()}
	}
	return needs
}
