package purchase

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/purchased/purchased/outbox"
)

// The types of the shop's events. Every operation has one event.
const (
	EventCompleted = "purchase.completed"
	EventRefunded  = "purchase.refunded"
	EventRewarded  = "reward.granted"
	EventCommitted = "operation.committed"
)

// A Summary is the sales of a purchase or refund, as receipts and events give them.
type Summary struct {
	// These are set if one item was bought.
	Item     ItemID    `json:"item_id,omitzero"`
	ItemName string    `json:"item_name,omitzero"`
	Quantity *Quantity `json:"quantity,omitzero"`
	// These are set if one balance paid.
	Currency Currency `json:"currency,omitzero"`
	Total    *Amount  `json:"total,omitzero"`
	// Sales is set unless all the others are.
	Sales []Sale `json:"items,omitzero"`
}

// Summarize is for the sales of one operation.
func Summarize(sales []Sale) (s Summary) {
	var total Amount
	balances := 0
	for _, sale := range sales {
		for currency, amount := range sale.Paid {
			if total += amount; currency != s.Currency {
				s.Currency, balances = currency, balances+1
			}
		}
	}
	if s.Total = &total; balances != 1 {
		s.Currency, s.Total = "", nil
	}
	if len(sales) == 1 {
		s.Item, s.ItemName, s.Quantity = sales[0].Item, sales[0].Name, &sales[0].Quantity
	}
	if s.Total == nil || s.Quantity == nil {
		s.Sales = sales
	}
	return s
}

// tradeData is the data of a purchase.completed or purchase.refunded event.
type tradeData struct {
	PurchaseID EntryID `json:"purchase_id"`
	User       UserID  `json:"user_id"`
	Summary
	Lines    []Line `json:"lines"`
	Sequence int64  `json:"sequence"`
	// PurchasedAt is set in a refund only: a purchase's time is its event's.
	PurchasedAt time.Time `json:"purchased_at,omitzero"`
	// Receipt is false if none of the items has one, and is otherwise left out.
	Receipt *bool `json:"receipt,omitzero"`
}

// rewardData is the data of a reward.granted event.
type rewardData struct {
	Campaign CampaignID `json:"campaign_id"`
	User     UserID     `json:"user_id"`
	Reward   Goods      `json:"reward"`
	Lines    []Line     `json:"lines"`
	Sequence int64      `json:"sequence"`
}

var rewardNamespace = uuid.MustParse("6f1d3c0a-52b7-4e8d-9a41-c7e0b85f2d96")

// RewardEventID is the dedup key of a campaign's payment to a user.
func RewardEventID(campaign CampaignID, user UserID) string {
	// No id holds a control character, so no two pairs make the same name.
	return uuid.NewSHA1(rewardNamespace, []byte(string(campaign)+"\n"+string(user))).String()
}

// EventID is the dedup key of the operation's event. Making the event again, for
// the feed or to repair a loss, therefore cannot double an effect.
func (o *Operation) EventID() string {
	if o.Kind == KindReward {
		return RewardEventID(o.Campaign, o.User)
	}
	return o.ID.String()
}

// EventType is the routing key of the operation's event.
func (o *Operation) EventType() string {
	switch o.Kind {
	case KindPurchase:
		return EventCompleted
	case KindRefund:
		return EventRefunded
	case KindReward:
		return EventRewarded
	default:
		return EventCommitted
	}
}

// Event is the operation's event. Items gives the names of what it sold.
func (o *Operation) Event(items map[ItemID]*Item) outbox.Event {
	var data any = o
	switch {
	case o.IsTrade():
		data = o.tradeData(items)
	case o.Kind == KindReward:
		data = &rewardData{o.Campaign, o.User, goodsOf(o.Lines), o.Lines, o.Sequence}
	}
	text, _ := json.Marshal(data, json.Deterministic(true)) // no data, were this to fail, is refused by outbox.Append
	return outbox.Event{ID: o.EventID(), Type: o.EventType(), Aggregate: string(o.User), Time: o.CreatedAt, Data: text}
}

func (o *Operation) tradeData(items map[ItemID]*Item) *tradeData {
	data := &tradeData{PurchaseID: o.PurchaseID(), User: o.User, Lines: o.Lines, Sequence: o.Sequence}
	sales := slices.Clone(o.Sales)
	for i, sale := range sales {
		if sales[i].Name = string(sale.Item); items[sale.Item] != nil {
			sales[i].Name = items[sale.Item].Name
		}
	}
	if data.Summary = Summarize(sales); o.NoReceipt {
		data.Receipt = new(false)
	}
	if o.Kind == KindRefund {
		data.PurchasedAt = o.RefundOf.Time()
	}
	return data
}

// Events makes the events of stored operations again, with the names that their items have now.
func Events(ctx context.Context, db Querier, operations []*Operation) ([]outbox.Event, error) {
	items, err := ItemsIn(ctx, db, operations)
	if err != nil {
		return nil, err
	}
	events := make([]outbox.Event, len(operations))
	for i, operation := range operations {
		events[i] = operation.Event(items)
	}
	return events, nil
}

// ItemsIn returns the catalogue's entries, without metadata, for what the operations sold or moved.
func ItemsIn(ctx context.Context, db Querier, operations []*Operation) (map[ItemID]*Item, error) {
	var ids []ItemID
	for _, operation := range operations {
		ids = append(ids, operation.soldItems()...)
		_, goods := operation.splitLines()
		for _, line := range goods {
			ids = append(ids, line.Item)
		}
	}
	slices.Sort(ids)
	rows, _ := db.Query(ctx, itemsSQL, slices.Compact(ids))
	items := map[ItemID]*Item{}
	return items, scanItems(rows, items)
}
