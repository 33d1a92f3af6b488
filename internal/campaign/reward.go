package campaign

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// How long a payment waits for a lock. Meanwhile it holds those that it has.
const patience = 20 * time.Millisecond

// passGate keeps a payment to one user from being starved by that user's
// purchases. Others may wait for the gate, so no later lock is waited for long.
func passGate(tx *txretry.Tx) {
	purchase.PassGate(tx)
	purchase.LimitLockWaits(tx, patience)
}

// terms are the part of a campaign's content that paying needs.
type terms struct {
	reward        purchase.Reward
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

// Granted is the data of a reward.granted event.
type Granted struct {
	Campaign purchase.CampaignID `json:"campaign_id"`
	User     purchase.UserID     `json:"user_id"`
	Reward   purchase.Reward     `json:"reward"`
}

var eventNamespace = uuid.MustParse("6f1d3c0a-52b7-4e8d-9a41-c7e0b85f2d96")

// EventID is the dedup key of a campaign's payment to a user.
func EventID(campaign purchase.CampaignID, user purchase.UserID) string {
	// No id holds a control character, so no two pairs make the same name.
	return uuid.NewSHA1(eventNamespace, []byte(string(campaign)+"\n"+string(user))).String()
}

// pay is the one way in which a campaign's reward, and its event, reach users.
func (t *terms) pay(ctx context.Context, tx *txretry.Tx, campaign purchase.CampaignID, users []purchase.UserID) (purchase.Payout, error) {
	payout, err := purchase.Pay(ctx, tx, campaign, t.reward, users, patience)
	if err != nil || !t.publishEvents {
		return payout, err
	}
	events := make([]outbox.Event, 0, len(users))
	for i, user := range users {
		if payout.Refusals[i] != nil {
			continue
		}
		data, err := json.Marshal(Granted{Campaign: campaign, User: user, Reward: t.reward}, json.Deterministic(true))
		if err != nil {
			return payout, err
		}
		events = append(events, outbox.Event{ID: EventID(campaign, user), Type: purchase.EventRewarded, Aggregate: string(user), Time: payout.At, Data: data})
	}
	return payout, outbox.Append(tx, events...)
}
