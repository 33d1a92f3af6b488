package console

import (
	"cmp"
	"slices"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

// submit makes the form's key the request's idempotency key.
func (v *visit) submit(request purchase.Request) error {
	if v.field("reason") == "" {
		return problem.Invalidf("give a reason, for the record")
	}
	request.Key = purchase.Key("console-" + v.Form.Get(keyField))
	outcome, err := v.desk.Submit(v.Context(), request)
	if outcome.Refusal != nil {
		return outcome.Refusal
	}
	return err
}

type refundPage struct {
	Purchase       operation
	Paid, Received []refundable
}

// A refundable is what remains of one line, and the form's row for it.
type refundable struct {
	Left line
	Row  goodsRow
}

func (c *console) refundForm(v *visit) (reply, error) {
	id, err := parseEntryID("id", v.Form.Get("id"))
	if err != nil {
		return reply{}, err
	}
	bought, err := c.Shop.Purchase(v.Context(), id)
	if err != nil {
		return reply{}, err
	}
	refunds, err := c.Shop.Refunds(v.Context(), id)
	left := purchase.RemainderOf(bought, refunds[id])
	page := refundPage{v.operation(bought), v.refundables("give_back", left.Paid), v.refundables("take_back", left.Received)}
	return show("refund", "Refund a purchase", page), err
}

func (v *visit) refundables(field string, left purchase.Goods) (all []refundable) {
	typed := v.goodsRows(field)
	for _, l := range v.goods(&left) {
		row := rowOf(field, l.Line)
		if at := slices.IndexFunc(typed, func(r goodsRow) bool { return r.Kind == row.Kind && r.ID == row.ID }); at >= 0 {
			row = typed[at]
		}
		all = append(all, refundable{l, row})
	}
	return all
}

func (c *console) refund(v *visit) (reply, error) {
	next := redirect(link("/purchase", "id", v.Form.Get("id")))
	id, idErr := parseEntryID("id", v.Form.Get("id"))
	giveBack, giveErr := readGoods(v.goodsRows("give_back"))
	takeBack, takeErr := readGoods(v.goodsRows("take_back"))
	if err := cmp.Or(idErr, giveErr, takeErr); err != nil {
		return next, err
	}
	// To the shop, no amounts mean all of it. An empty form must not.
	if isPart := giveBack != nil || takeBack != nil; isPart == v.PostForm.Has("all") {
		return next, problem.Invalidf("enter an amount to give back or to take back, or else refund all that remains")
	}
	request, err := c.Shop.RefundRequest(v.Context(), id, purchase.Refund{Reason: v.field("reason"), GiveBack: giveBack, TakeBack: takeBack})
	if err != nil {
		return next, err
	}
	return next, v.submit(request)
}

type adjustPage struct {
	User       purchase.UserID
	Balances   map[purchase.Currency]purchase.Amount
	Currencies []purchase.Currency
}

func (c *console) adjustForm(v *visit) (reply, error) {
	user, err := c.knownUser(v)
	if err != nil {
		return reply{}, err
	}
	balances, balancesErr := c.Shop.Balances(v.Context(), user)
	currencies, err := c.Shop.CurrenciesFor(v.Context(), user)
	return show("adjust", "Give or take", adjustPage{user, balances, currencies}), cmp.Or(balancesErr, err)
}

func (c *console) adjust(v *visit) (reply, error) {
	next := redirect(link("/user", "id", v.Form.Get("id")))
	user, err := c.knownUser(v)
	if err != nil {
		return next, err
	}
	var item purchase.ItemID
	if text := v.field("item"); text != "" {
		if item, err = c.itemCalled(v, text); err != nil {
			return next, err
		}
		if v.field("quantity") == "" {
			return next, problem.Invalidf("say how many of %q", text)
		}
	}
	goods, err := readGoods([]goodsRow{
		{Kind: currencyKind, ID: v.field("currency"), Amount: v.field("amount")}, {Kind: itemKind, ID: string(item), Amount: v.field("quantity")},
	})
	if err != nil || goods == nil {
		return next, cmp.Or(err, problem.Invalidf("enter an amount of money, or an item and how many"))
	}
	exchange := purchase.Exchange{Reason: v.field("reason")}
	switch v.Form.Get("direction") {
	case "give":
		exchange.Give = *goods
	case "take":
		exchange.Take = *goods
	default:
		return next, problem.Invalidf("choose whether to give or to take")
	}
	return next, v.submit(purchase.Request{User: user, Command: exchange})
}
