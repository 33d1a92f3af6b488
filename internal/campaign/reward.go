package campaign

import (
	"context"
	"time"

	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// terms are the part of a campaign's content that paying needs.
type terms struct {
	reward        purchase.Goods
	delivery      Delivery
	publishEvents bool
}

// weight is the cost of one recipient, in ledger rows. A large reward takes a
// chunk in several transactions, so that each stays short.
func (t *terms) weight() int {
	if t.delivery == OnClaim {
		return 1
	}
	return max(1, len(t.reward.Currencies), len(t.reward.Items))
}

// pay is the one way in which a campaign's reward reaches users.
func (t *terms) pay(ctx context.Context, tx *txretry.Tx, campaign purchase.CampaignID, users []purchase.UserID) ([]purchase.Outcome, time.Time, error) {
	payments := make([]purchase.Payment, len(users))
	for i, user := range users {
		payments[i] = purchase.Payment{User: user, Campaign: campaign, Goods: t.reward, Publish: t.publishEvents}
	}
	return purchase.Pay(ctx, tx, payments)
}
