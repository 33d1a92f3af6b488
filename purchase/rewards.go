package purchase

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/txretry"
)

// A Reward is money and goods given for nothing. It counts against neither
// stock nor limits.
type Reward struct {
	Currencies map[Currency]Amount `json:"currencies,omitempty"`
	Items      map[ItemID]Quantity `json:"items,omitempty"`
}

// Check refuses a reward with a malformed id or an amount out of range.
func (r Reward) Check() error {
	for currency, amount := range r.Currencies {
		if err := cmp.Or(CheckID("a reward's currency", currency), CheckWhole("reward.currencies."+string(currency), amount, 1)); err != nil {
			return err
		}
	}
	for item, quantity := range r.Items {
		if err := cmp.Or(CheckID("a reward's item", item), CheckWhole("reward.items."+string(item), quantity, 1)); err != nil {
			return err
		}
	}
	return nil
}

// entries pairs currencies with items, since one ledger row can carry one of each.
func (r Reward) entries(campaign CampaignID) []Entry {
	entries := slices.Repeat([]Entry{{Kind: KindReward, Campaign: campaign}}, max(len(r.Currencies), len(r.Items)))
	for i, currency := range slices.Sorted(maps.Keys(r.Currencies)) {
		entries[i].Currency, entries[i].Amount = currency, r.Currencies[currency]
	}
	for i, item := range slices.Sorted(maps.Keys(r.Items)) {
		entries[i].Item, entries[i].Quantity = item, r.Items[item]
	}
	return entries
}

// A Payout is what [Pay] did.
type Payout struct {
	// At is the time of the entries, by the database's clock.
	At time.Time
	// Refusals has one element for each user: nil if the user was paid.
	Refusals []*problem.Error
}

// Pay gives each user the whole reward or, if it does not fit, none of it. It
// works in the caller's transaction, whose job it is to pay nobody twice, and
// leaves the users locked, so that events appended next are in order. It waits
// up to patience for a row that another transaction holds.
//
// Among several users, one whose inventory is full fails the transaction. Paid
// alone, that user gets a refusal.
func Pay(ctx context.Context, tx *txretry.Tx, campaign CampaignID, reward Reward, users []UserID, patience time.Duration) (Payout, error) {
	parts := reward.entries(campaign)
	needs := make([]need, 0, len(users)*len(parts))
	for _, user := range users {
		for _, part := range parts {
			needs = append(needs, need{user: user, footprint: footprint{currency: part.Currency, held: part.Item}})
		}
	}
	b, err := loadBook(ctx, tx, needs, manner{patience: patience, allHoldings: len(users) == 1})
	if err != nil {
		return Payout{}, err
	}
	payout := Payout{At: b.now, Refusals: make([]*problem.Error, len(users))}
	for i, user := range users {
		for j := range parts {
			parts[j].User = user
			payout.Refusals[i] = cmp.Or(payout.Refusals[i], b.admit(parts[j]))
		}
		if payout.Refusals[i] == nil {
			for _, part := range parts {
				b.post(part, "")
			}
		}
	}
	return payout, b.save(tx)
}
