package console

import (
	"net/http"

	"github.com/purchased/purchased/internal/trail"
	"github.com/purchased/purchased/purchase"
)

// A leg is the purchase or its refund, and all that followed from it.
type leg struct {
	Entry *purchase.Operation
	Steps []step
}

type purchasePage struct {
	Paid               leg
	Legs               []leg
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
	for _, entry := range found.Operations {
		steps := stepsOf(entry.ID.String(), found.Journey)
		page.Legs = append(page.Legs, leg{Entry: entry, Steps: steps})
		for _, s := range steps {
			page.Stuck, page.Outstanding = page.Stuck || s.Tone == bad, page.Outstanding || s.Tone == waiting
		}
	}
	page.Paid = page.Legs[0]
	page.Refunded = purchase.RemainderOf(found.Operations[0], found.Operations[1:]).IsNothing()
	return show("purchase", "Purchase "+id.String(), page), nil
}
