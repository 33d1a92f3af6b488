package purchase

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/purchased/purchased/internal/problem"
)

func TestRules(t *testing.T) {
	now := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	later := now.Add(time.Microsecond)
	paid := Entry{ID: EntryID{1}, Kind: KindPurchase, Currency: "gold", Amount: -14, Item: "gem", Quantity: 2}
	asIs := func(*stockedItem) {}

	for name, c := range map[string]struct {
		terms   func(*stockedItem)
		command Command
		refused problem.Code
		balance Amount
		held    Quantity
	}{
		"all the money":            {asIs, Buy{Item: "gem", Quantity: 10}, "", 0, 12},
		"one more":                 {asIs, Buy{Item: "gem", Quantity: 11}, problem.InsufficientFunds, 100, 2},
		"a total past int64":       {func(i *stockedItem) { i.Price = 1 << 32 }, Buy{Item: "gem", Quantity: 1 << 32}, problem.InsufficientFunds, 100, 2},
		"free goods to the limit":  {func(i *stockedItem) { i.Price = 0 }, Buy{Item: "gem", Quantity: MaxWhole - 3}, "", 100, MaxWhole - 1},
		"free goods past it":       {func(i *stockedItem) { i.Price = 0 }, Buy{Item: "gem", Quantity: MaxWhole - 2}, problem.InventoryLimit, 100, 2},
		"unknown item":             {asIs, Buy{Item: "Gem", Quantity: 1}, problem.ItemNotFound, 100, 2},
		"the expected price":       {asIs, Buy{Item: "gem", Quantity: 2, ExpectedPrice: new(Amount(10))}, "", 80, 4},
		"a total as the price":     {asIs, Buy{Item: "gem", Quantity: 2, ExpectedPrice: new(Amount(20))}, problem.PriceChanged, 100, 2},
		"switched off":             {func(i *stockedItem) { i.Active = false }, Buy{Item: "gem", Quantity: 1}, problem.NotOnSale, 100, 2},
		"the sale's first instant": {func(i *stockedItem) { i.SaleStartsAt, i.SaleEndsAt = &now, &later }, Buy{Item: "gem", Quantity: 1}, "", 90, 3},
		"before the sale":          {func(i *stockedItem) { i.SaleStartsAt = &later }, Buy{Item: "gem", Quantity: 1}, problem.NotOnSale, 100, 2},
		"at the sale's end":        {func(i *stockedItem) { i.SaleEndsAt = &now }, Buy{Item: "gem", Quantity: 1}, problem.NotOnSale, 100, 2},
		"the last units":           {func(i *stockedItem) { i.Stock, i.remaining = new(Quantity(9)), 2 }, Buy{Item: "gem", Quantity: 2}, "", 80, 4},
		"more than remain":         {func(i *stockedItem) { i.Stock, i.remaining = new(Quantity(9)), 2 }, Buy{Item: "gem", Quantity: 3}, problem.SoldOut, 100, 2},
		"up to the user's limit":   {func(i *stockedItem) { i.PerUserLimit = new(Quantity(4)) }, Buy{Item: "gem", Quantity: 1}, "", 90, 3},
		"consumed goods count too": {func(i *stockedItem) { i.PerUserLimit = new(Quantity(4)) }, Buy{Item: "gem", Quantity: 2}, problem.LimitReached, 100, 2},
		"fill the wallet":          {asIs, gold(MaxWhole - 100), "", MaxWhole, 2},
		"overfill it":              {asIs, gold(MaxWhole - 99), problem.BalanceLimit, 100, 2},
		"overdraw it":              {asIs, Debit(gold(101)), problem.InsufficientFunds, 100, 2},
		"use everything":           {asIs, Consume{Item: "gem", Quantity: 2}, "", 100, 0},
		"use more":                 {asIs, Consume{Item: "gem", Quantity: 3}, problem.InsufficientItems, 100, 2},
		"refund at the price paid": {asIs, Refund{purchase: paid}, "", 114, 0},
		"refund what is gone":      {asIs, Refund{purchase: Entry{Item: "gem", Quantity: 3}}, problem.GoodsConsumed, 100, 2},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBook(1)
			b.now, b.ids = now, NewIDSeries(now)
			b.items["gem"] = &stockedItem{Item: Item{ID: "gem", Price: 10, Currency: "gold", Active: true}}
			c.terms(b.items["gem"])
			purse, stack := walletKey{"ann", "gold"}, holdingKey{"ann", "gem"}
			b.wallets[purse], b.holdings[stack] = wallet{balance: 100}, holding{quantity: 2, bought: 3}

			outcome := b.decide(Request{User: "ann", Key: "k", Command: c.command}.keyed())

			assert.Equal(t, c.refused, codeOf(outcome))
			assert.Equal(t, c.balance, b.wallets[purse].balance)
			assert.Equal(t, c.held, b.holdings[stack].quantity)
		})
	}
}

// A change here would make every stored key answer 422 or be forgotten.
func TestStoredHashesNeverChange(t *testing.T) {
	request := Request{User: "ann", Key: "k", Command: Buy{Item: "gem", Quantity: 2}}.keyed()
	assert.Equal(t, "ebbeb2e6-d796-ee88-77f9-9376966726b0", EntryID(request.keyHash).String())
	assert.Equal(t, int64(-1878122605073570513), request.fingerprint)
}

func TestIDsFollowTime(t *testing.T) {
	at := time.Date(2027, 1, 1, 23, 59, 59, 999_999_000, time.UTC)
	series := NewIDSeries(at)
	first, second := series.Next(), series.Next()
	assert.IsIncreasing(t, []string{FirstIDAt(at).String(), first.String(), second.String(), FirstIDAt(at.Add(time.Microsecond)).String()})
	assert.Equal(t, at.Truncate(time.Millisecond), first.Time())
}
