package purchase

import (
	"context"
	"time"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/txretry"
)

// A Payment is a campaign's reward for one user, granted or claimed. It counts
// against neither stock nor limits.
type Payment struct {
	User     UserID
	Campaign CampaignID
	Goods    Goods // not empty
	Actor    Actor
	// Publish sends its event to the exchange. The feed has it either way.
	Publish bool
}

func (Payment) check() error     { return nil } // its campaign was checked
func (Payment) meaning() string  { return "" }  // it has no key
func (Payment) items() []ItemID  { return nil }
func (c Payment) needs(n *needs) { n.lines(c.Goods.Lines()) }

func (c Payment) propose(b *book, user UserID) (*Operation, *problem.Error) {
	operation, refusal := b.exchange(KindReward, user, nil, c.Goods.Lines(), "")
	if refusal == nil {
		operation.Campaign = c.Campaign
	}
	return operation, refusal
}

// BeginPaying must be the first statement of a transaction that calls [Pay]. It
// bounds every wait for a lock (see [IsBusy]), and keeps the users' own purchases
// from starving the transaction's later attempts.
func BeginPaying(tx *txretry.Tx) { lockPlan{lockTimeout: paymentLockTimeout}.passGate(tx) }

// Pay loads, decides and saves payments as the shop does requests, but in the
// caller's transaction, whose job it is to pay nobody twice. Each is paid whole or
// refused. It returns an outcome for each, and the time by the database's clock.
func Pay(ctx context.Context, tx *txretry.Tx, payments []Payment) ([]Outcome, time.Time, error) {
	requests := make([]keyedRequest, len(payments))
	for i, payment := range payments {
		requests[i].Request = Request{User: payment.User, Command: payment, Actor: payment.Actor}
	}
	book, err := loadBook(ctx, tx, requests, &terms{partial: true})
	if err != nil {
		return nil, time.Time{}, err
	}
	for _, request := range requests {
		book.decide(request)
	}
	return book.outcomes, book.now, book.save(tx)
}
