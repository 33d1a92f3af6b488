package purchase

import (
	"cmp"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/outbox"
)

// The types of the shop's events.
const (
	EventCompleted = "purchase.completed"
	EventRefunded  = "purchase.refunded"
	EventRewarded  = "reward.granted"
)

// A Trade is the data of a purchase.completed or purchase.refunded event.
// Quantity and Total are not negative in either.
type Trade struct {
	PurchaseID EntryID  `json:"purchase_id"`
	User       UserID   `json:"user_id"`
	Item       ItemID   `json:"item_id"`
	ItemName   string   `json:"item_name"`
	Quantity   Quantity `json:"quantity"`
	Currency   Currency `json:"currency"`
	Total      Amount   `json:"total"`
	// PurchasedAt is set in a refund only: a purchase's time is its event's.
	PurchasedAt time.Time `json:"purchased_at,omitzero"`
}

// IsTrade holds for purchases and refunds: the entries that count against stock
// and limits, and that have an event.
func (e *Entry) IsTrade() bool { return e.Kind == KindPurchase || e.Kind == KindRefund }

// Trade describes a purchase or refund entry, but for the item's name.
func (e *Entry) Trade() Trade {
	trade := Trade{PurchaseID: e.ID, User: e.User, Item: e.Item, Quantity: e.Quantity, Currency: e.Currency, Total: -e.Amount}
	if e.Kind == KindRefund {
		trade.PurchaseID, trade.PurchasedAt = e.RefundOf, e.RefundOf.Time()
		trade.Quantity, trade.Total = -trade.Quantity, -trade.Total
	}
	return trade
}

// Event is the event of a purchase or refund entry. Its dedup key is the
// entry's id, so making it again, to repair a loss, cannot double an effect.
func (e *Entry) Event(itemName string) outbox.Event {
	eventType, trade := EventCompleted, e.Trade()
	if e.Kind == KindRefund {
		eventType = EventRefunded
	}
	trade.ItemName = itemName
	data, _ := json.Marshal(&trade) // no data, were this to fail, is refused by outbox.Append
	return outbox.Event{ID: e.ID.String(), Type: eventType, Aggregate: string(e.User), Time: e.CreatedAt, Data: data}
}

// A TradeEvent is a purchase or a refund, as a consumer receives it.
type TradeEvent struct {
	Trade
	ID       EntryID
	Time     time.Time
	IsRefund bool
}

// Trades decodes the purchases and refunds among events, and passes over other
// types. It fails on one that the shop cannot have sent.
func Trades(events []outbox.Event) ([]TradeEvent, error) {
	trades := make([]TradeEvent, 0, len(events))
	for _, event := range events {
		if event.Type != EventCompleted && event.Type != EventRefunded {
			continue
		}
		trades = append(trades, TradeEvent{})
		if err := trades[len(trades)-1].decode(event); err != nil {
			return nil, fmt.Errorf("%s event %s: %w", event.Type, event.ID, err)
		}
	}
	return trades, nil
}

func (t *TradeEvent) decode(event outbox.Event) error {
	if err := json.Unmarshal(event.Data, &t.Trade); err != nil {
		return problem.Invalidf("its data is malformed: %v", err)
	}
	id, isID := ParseEntryID(event.ID)
	t.ID, t.Time, t.IsRefund = id, event.Time, event.Type == EventRefunded
	if !t.IsRefund {
		t.PurchasedAt = event.Time
	}
	switch {
	case !isID || t.PurchaseID == EntryID{} || t.IsRefund == (id == t.PurchaseID):
		return problem.Invalidf("its id does not fit its purchase_id")
	case t.Time.IsZero() || t.PurchasedAt.IsZero():
		return problem.Invalidf("its time is missing")
	}
	return cmp.Or(CheckID("user_id", t.User), CheckID("item_id", t.Item), CheckID("currency", t.Currency),
		CheckWhole("quantity", t.Quantity, 1), CheckWhole("total", t.Total, 0))
}
