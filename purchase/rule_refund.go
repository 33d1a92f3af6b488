package purchase

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/purchased/purchased/internal/problem"
)

// Refund reverses a purchase or a part of it, on the terms of the purchase.
// [Shop.RefundRequest] makes its request.
type Refund struct {
	Reason string
	// GiveBack is what the user gets back of what they paid, and TakeBack what they
	// return of what they got. With both nil, all that remains is reversed.
	GiveBack, TakeBack *Goods

	purchase *Operation
}

// RefundRequest makes the request that refunds a purchase, but for its key and actor.
func (s *Shop) RefundRequest(ctx context.Context, id EntryID, refund Refund) (_ Request, err error) {
	if refund.purchase, err = readPurchase(ctx, s.writes, id); err != nil {
		return Request{}, err
	}
	return Request{User: refund.purchase.User, Command: refund}, nil
}

func (c Refund) isPartial() bool { return c.GiveBack != nil || c.TakeBack != nil }

func (c Refund) parts() (giveBack, takeBack Goods) {
	return *cmp.Or(c.GiveBack, &Goods{}), *cmp.Or(c.TakeBack, &Goods{})
}

func (c Refund) check() error {
	giveBack, takeBack := c.parts()
	if c.isPartial() && giveBack.Len()+takeBack.Len() == 0 {
		return problem.Invalidf("give_back and take_back name nothing; leave both out to refund all that remains")
	}
	return cmp.Or(CheckText("reason", c.Reason, maxReasonBytes), giveBack.Check("give_back"), takeBack.Check("take_back"))
}

func (c Refund) meaning() string {
	meaning := fmt.Sprintf("refund %s %q", c.purchase.ID, c.Reason)
	if giveBack, takeBack := c.parts(); c.isPartial() {
		meaning += fmt.Sprintf(" %s for %s", giveBack.meaning(), takeBack.meaning())
	}
	return meaning
}

func (c Refund) items() []ItemID { return c.purchase.soldItems() }

func (o *Operation) soldItems() []ItemID {
	ids := make([]ItemID, len(o.Sales))
	for i, sale := range o.Sales {
		ids[i] = sale.Item
	}
	return ids
}

func (c Refund) needs(n *needs) {
	n.refundsOf(c.purchase.ID)
	n.lines(c.purchase.Lines)
	for _, sale := range c.purchase.Sales {
		n.sale(sale.Item)
	}
}

func (c Refund) propose(b *book, _ UserID) (*Operation, *problem.Error) {
	earlier := b.refunds[c.purchase.ID]
	left := RemainderOf(c.purchase, earlier)
	give, take := left.Paid.Lines(), left.Received.Lines()
	switch {
	case c.isPartial():
		giveBack, takeBack := c.parts()
		var giveRefusal, takeRefusal *problem.Error
		give, giveRefusal = within(left.Paid, giveBack, b.terms.currencies, "give back")
		take, takeRefusal = within(left.Received, takeBack, nil, "take back")
		if refusal := cmp.Or(b.terms.currencies.refuse(append(giveBack.Lines(), takeBack.Lines()...), nil), giveRefusal, takeRefusal); refusal != nil {
			return nil, refusal
		}
	case left.IsNothing():
		return nil, problem.New(problem.AlreadyRefunded, "this purchase has been refunded already")
	case len(earlier) == 0:
		give, take = nil, c.purchase.Lines // its exact reverse, a price of zero included
	}
	refund := &Operation{Kind: KindRefund, RefundOf: c.purchase.ID, Reason: c.Reason, Lines: append(negated(take), give...)}
	isLast := RemainderOf(c.purchase, append(slices.Clip(earlier), refund)).IsNothing()
	refund.Sales = reversedSales(c.purchase, earlier, refund, isLast)
	return refund, nil
}

// A Remainder is the part of a purchase that no refund has reversed.
type Remainder struct{ Paid, Received Goods }

// IsNothing holds once all of the purchase is reversed.
func (r Remainder) IsNothing() bool { return r.Paid.Len()+r.Received.Len() == 0 }

// RemainderOf works out what can still be refunded.
func RemainderOf(purchase *Operation, refunds []*Operation) Remainder {
	paid, received := map[Asset]Amount{}, map[Asset]Amount{}
	for _, line := range purchase.Lines {
		paid[line.Asset] += max(0, -line.Change)
		received[line.Asset] += max(0, line.Change)
	}
	for _, refund := range refunds {
		for _, line := range refund.Lines {
			paid[line.Asset] -= max(0, line.Change)
			received[line.Asset] -= max(0, -line.Change)
		}
	}
	goods := func(amounts map[Asset]Amount) Goods {
		var lines []Line
		for asset, amount := range amounts {
			if amount > 0 {
				lines = append(lines, Line{Asset: asset, Change: amount})
			}
		}
		return goodsOf(lines)
	}
	return Remainder{goods(paid), goods(received)}
}

// within returns the lines of wanted, if left has that much. A currency that spends
// others returns to the last of them first, as if the price had been lower.
func within(left, wanted Goods, known currencies, verb string) (lines []Line, _ *problem.Error) {
	taken := map[Currency]Amount{}
	spare := func(currency Currency) Amount {
		return max(0, left.Currencies[currency]-wanted.Currencies[currency]-taken[currency])
	}
	for _, line := range wanted.Lines() {
		parts, missing := []Line{line}, line.Change-left.Currencies[line.Currency]-Amount(left.Items[line.Item])
		if spends := slices.Clone(known[line.Currency]); spends != nil {
			slices.Reverse(spends)
			parts, missing = draw(line.Change, spends, spare)
			for _, part := range parts {
				taken[part.Currency] += part.Change
			}
		}
		if remains := line.Change - missing; missing > 0 {
			return nil, problem.New(problem.RefundExceedsPurchase, "this would %s %s, and %d of the purchase remains to %[1]s",
				verb, line.count(line.Change), remains).With(shortfallFields(line.Asset, line.Change, remains))
		}
		lines = append(lines, parts...)
	}
	return lines, nil
}

// reversedSales shares a refund's money among the purchase's items, in the cart's
// order. The units come back with the last refund.
func reversedSales(purchase *Operation, earlier []*Operation, refund *Operation, isLast bool) []Sale {
	money := moneyIn(slices.DeleteFunc(slices.Clone(refund.Lines), func(line Line) bool { return line.Change < 0 }))
	var all, touched []Sale
	for _, sale := range purchase.Sales {
		unpaid := maps.Clone(sale.Paid)
		for _, before := range earlier {
			for _, reversed := range before.Sales {
				for currency, amount := range reversed.Paid {
					if reversed.Item == sale.Item {
						unpaid[currency] -= amount
					}
				}
			}
		}
		reversed, isTouched := Sale{Item: sale.Item, Paid: map[Currency]Amount{}}, isLast
		for currency, amount := range unpaid {
			part := min(amount, money[currency])
			reversed.Paid[currency], money[currency], isTouched = part, money[currency]-part, isTouched || part > 0
		}
		if isLast {
			reversed.Quantity = sale.Quantity
		}
		if all = append(all, reversed); isTouched {
			touched = append(touched, reversed)
		}
	}
	if len(touched) == 0 {
		return all[:1] // only goods moved, and the refund must count somewhere
	}
	return touched
}
