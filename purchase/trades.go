package purchase

import (
	"cmp"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/outbox"
)

// A Trade is a purchase or a refund, as a consumer receives it.
type Trade struct {
	ID, PurchaseID    EntryID
	Time, PurchasedAt time.Time
	User              UserID
	IsRefund          bool
	Sales             []Sale // with names; never empty
	Lines             []Line
	// HasReceipt is false if the catalogue asks for no mail.
	HasReceipt bool
}

// Trades decodes the purchases and refunds among events, and passes over other
// types. It fails on one that the shop cannot have sent.
func Trades(events []outbox.Event) ([]Trade, error) {
	trades := make([]Trade, 0, len(events))
	for _, event := range events {
		if event.Type != EventCompleted && event.Type != EventRefunded {
			continue
		}
		trade, err := decodeTrade(event)
		if err != nil {
			return nil, fmt.Errorf("%s event %s: %w", event.Type, event.ID, err)
		}
		trades = append(trades, trade)
	}
	return trades, nil
}

func decodeTrade(event outbox.Event) (Trade, error) {
	var data tradeData
	if err := json.Unmarshal(event.Data, &data); err != nil {
		return Trade{}, problem.Invalidf("its data is malformed: %v", err)
	}
	id, isID := ParseEntryID(event.ID)
	t := Trade{
		ID: id, PurchaseID: data.PurchaseID, Time: event.Time, PurchasedAt: event.Time, User: data.User,
		IsRefund: event.Type == EventRefunded, Sales: data.Sales, Lines: data.Lines, HasReceipt: data.Receipt == nil || *data.Receipt,
	}
	if t.Sales == nil && data.Quantity != nil && data.Total != nil {
		t.Sales = []Sale{{data.Item, data.ItemName, *data.Quantity, map[Currency]Amount{data.Currency: *data.Total}}}
		if t.Lines == nil { // format 1
			t.Lines = []Line{{Asset: Asset{Currency: data.Currency}, Change: -*data.Total}, {Asset: Asset{Item: data.Item}, Change: Amount(*data.Quantity)}}
			if t.IsRefund {
				t.Lines = negated(t.Lines)
			}
		}
	}
	if t.IsRefund {
		t.PurchasedAt = data.PurchasedAt
	}
	switch {
	case !isID || t.PurchaseID == EntryID{} || t.IsRefund == (id == t.PurchaseID):
		return t, problem.Invalidf("its id does not fit its purchase_id")
	case t.Time.IsZero() || t.PurchasedAt.IsZero():
		return t, problem.Invalidf("its time is missing")
	case len(t.Sales) == 0:
		return t, problem.Invalidf("it names nothing that was bought")
	}
	return t, t.check()
}

func (t *Trade) check() error {
	least := Quantity(1)
	if t.IsRefund {
		least = 0
	}
	err := CheckID("user_id", t.User)
	for _, sale := range t.Sales {
		err = cmp.Or(err, CheckID("item_id", sale.Item), CheckWhole("quantity", sale.Quantity, least))
		for currency, amount := range sale.Paid {
			err = cmp.Or(err, CheckID("currency", currency), CheckWhole("total", amount, 0))
		}
	}
	return err
}
