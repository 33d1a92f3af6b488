package console

import (
	"github.com/purchased/purchased/internal/trail"
	"github.com/purchased/purchased/purchase"
)

// A leg is the purchase or one of its refunds, and all that followed from it.
type leg struct {
	operation
	Steps []step
}

type purchasePage struct {
	Paid               leg
	Legs               []leg
	Cart               []sale
	Refunded           refundState
	Stuck, Outstanding bool
}

type sale struct {
	purchase.Sale
	Named *namedItem
}

func (c *console) purchase(v *visit) (reply, error) {
	id, err := parseEntryID("id", v.Form.Get("id"))
	if err != nil {
		return reply{}, err
	}
	found, err := trail.Read(v.Context(), c.Pool, c.Shop, id)
	if err != nil {
		return reply{}, err
	}
	page := purchasePage{Refunded: refundStateOf(found.Operations[0], found.Operations[1:])}
	for _, done := range found.Operations {
		steps := stepsOf(done, found.Journey)
		page.Legs = append(page.Legs, leg{v.operation(done), steps})
		for _, s := range steps {
			page.Stuck, page.Outstanding = page.Stuck || s.Tone == bad, page.Outstanding || s.Tone == waiting
		}
	}
	page.Paid = page.Legs[0]
	page.Cart = mapped(page.Paid.Sales, func(s purchase.Sale) sale { return sale{s, v.items.of(s.Item)} })
	return show("purchase", "Purchase "+id.String(), page), nil
}
