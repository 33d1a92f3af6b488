package console

import (
	"net/http"

	"github.com/purchased/purchased/internal/trail"
	"github.com/purchased/purchased/purchase"
)

// A leg is the purchase or its refund, and all that followed from it.
type leg struct {
	Entry purchase.Entry
	Trade purchase.Trade
	Steps []step
}

type purchasePage struct {
	Paid               leg
	Legs               []leg
	Held               purchase.Quantity
	Refunded           bool
	Stuck, Outstanding bool
}

func (c *console) purchase(r *http.Request) (reply, error) {
	ctx := r.Context()
	id, err := parseEntryID("id", r.Form.Get("id"))
	if err != nil {
		return reply{}, err
	}
	found, err := trail.Read(ctx, c.Pool, c.Shop, id)
	if err != nil {
		return reply{}, err
	}
	var page purchasePage
	for _, entry := range found.Ledger {
		steps := stepsOf(entry.ID.String(), found.Journey)
		page.Legs = append(page.Legs, leg{Entry: entry, Trade: entry.Trade(), Steps: steps})
		page.Refunded = entry.Kind == purchase.KindRefund
		for _, s := range steps {
			page.Stuck, page.Outstanding = page.Stuck || s.Tone == bad, page.Outstanding || s.Tone == waiting
		}
	}
	page.Paid = page.Legs[0]
	err = c.Pool.QueryRow(ctx, `SELECT coalesce((SELECT quantity FROM inventory WHERE user_id = $1 AND item_id = $2), 0)`,
		page.Paid.Entry.User, page.Paid.Entry.Item).Scan(&page.Held)
	return show("purchase", "Purchase "+id.String(), page), err
}
