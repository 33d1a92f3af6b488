package purchase

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/problem"
)

func TestRulesAtTheirEdges(t *testing.T) {
	now := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	later := now.Add(time.Microsecond)
	purse, stack := Asset{Currency: "gold"}, Asset{Item: "gem"}
	paid := func(quantity Quantity) Refund {
		return Refund{purchase: &Operation{
			ID: EntryID{1}, Lines: []Line{{Asset: purse, Change: -14}, {Asset: stack, Change: Amount(quantity)}},
			Sales: []Sale{{Item: "gem", Quantity: quantity, Paid: money{"gold": 14}}},
		}}
	}
	expecting := func(price Amount, version Version) Buy { return Buy{{"gem", 2, &price, &version}} }
	asIs := func(*Item) {}

	for name, c := range map[string]struct {
		terms         func(*Item)
		command       Command
		refused       problem.Code
		balance, held Amount
	}{
		"all the money":            {asIs, buy("gem", 10), "", 0, 12},
		"one more":                 {asIs, buy("gem", 11), problem.InsufficientFunds, 100, 2},
		"a total past int64":       {func(i *Item) { *i.Price = 1 << 32 }, buy("gem", 1<<32), problem.InsufficientFunds, 100, 2},
		"contents past int64":      {func(i *Item) { *i.Price, i.Contents = 0, &Goods{Items: stuff{"gem": 1 << 32}} }, buy("gem", 1<<32), problem.InventoryLimit, 100, 2},
		"free goods to the limit":  {func(i *Item) { *i.Price = 0 }, buy("gem", MaxWhole-3), "", 100, MaxWhole - 1},
		"free goods past it":       {func(i *Item) { *i.Price = 0 }, buy("gem", MaxWhole-2), problem.InventoryLimit, 100, 2},
		"unknown item":             {asIs, buy("Gem", 1), problem.ItemNotFound, 100, 2},
		"the expected terms":       {asIs, expecting(10, 1), "", 80, 4},
		"a total as the price":     {asIs, expecting(20, 1), problem.PriceChanged, 100, 2},
		"another version":          {asIs, expecting(10, 2), problem.PriceChanged, 100, 2},
		"a cost for a price":       {func(i *Item) { i.Price, i.Cost = nil, &Goods{Currencies: money{"gold": 10}} }, expecting(10, 1), problem.PriceChanged, 100, 2},
		"switched off":             {func(i *Item) { *i.Active = false }, buy("gem", 1), problem.NotOnSale, 100, 2},
		"the sale's first instant": {func(i *Item) { i.SaleStartsAt, i.SaleEndsAt = &now, &later }, buy("gem", 1), "", 90, 3},
		"before the sale":          {func(i *Item) { i.SaleStartsAt = &later }, buy("gem", 1), problem.NotOnSale, 100, 2},
		"at the sale's end":        {func(i *Item) { i.SaleEndsAt = &now }, buy("gem", 1), problem.NotOnSale, 100, 2},
		"the last units":           {func(i *Item) { i.Stock = new(Quantity(9)) }, buy("gem", 2), "", 80, 4},
		"more than remain":         {func(i *Item) { i.Stock = new(Quantity(9)) }, buy("gem", 3), problem.SoldOut, 100, 2},
		"named twice, past stock":  {func(i *Item) { i.Stock = new(Quantity(9)) }, append(buy("gem", 2), buy("gem", 1)...), problem.SoldOut, 100, 2},
		"up to the user's limit":   {func(i *Item) { i.PerUserLimit = new(Quantity(4)) }, buy("gem", 1), "", 90, 3},
		"consumed goods count too": {func(i *Item) { i.PerUserLimit = new(Quantity(4)) }, buy("gem", 2), problem.LimitReached, 100, 2},
		"fill the wallet":          {asIs, gold(MaxWhole - 100), "", MaxWhole, 2},
		"overfill it":              {asIs, gold(MaxWhole - 99), problem.BalanceLimit, 100, 2},
		"overdraw it":              {asIs, Debit(gold(101)), problem.InsufficientFunds, 100, 2},
		"pay with what is given":   {asIs, Exchange{Take: Goods{Currencies: money{"gold": 101}}, Give: Goods{Currencies: money{"gold": 500}}}, problem.InsufficientFunds, 100, 2},
		"the last line fails":      {asIs, Exchange{Take: Goods{money{"gold": 1}, stuff{"gem": 3}}}, problem.InsufficientItems, 100, 2},
		"use everything":           {asIs, Consume{Item: "gem", Quantity: 2}, "", 100, 0},
		"use more":                 {asIs, Consume{Item: "gem", Quantity: 3}, problem.InsufficientItems, 100, 2},
		"refund at the price paid": {asIs, paid(2), "", 114, 0},
		"refund what is gone":      {asIs, paid(3), problem.GoodsConsumed, 100, 2},
	} {
		t.Run(name, func(t *testing.T) {
			item := &Item{ID: "gem", Version: 1, Terms: Terms{Price: new(Amount(10))}.withDefaults()}
			c.terms(item)
			item.deriveLines()
			b := newBook(1)
			b.now, b.ids, b.terms, b.stocks["gem"] = now, NewIDSeries(now), &terms{items: map[ItemID]*Item{"gem": item}}, &stock{sold: 7}
			b.accounts[accountKey{"ann", purse}] = &account{balance: 100}
			b.accounts[accountKey{"ann", stack}] = &account{balance: 2, purchaseCount: purchaseCount{bought: 3}}

			b.decide(Request{User: "ann", Key: "k", Command: c.command}.keyed())

			assert.Equal(t, c.refused, codeOf(b.outcomes[0]))
			assert.Equal(t, c.balance, b.account("ann", purse).balance)
			assert.Equal(t, c.held, b.account("ann", stack).balance)
		})
	}
}

func TestACartIsPaidWhateverItsOrder(t *testing.T) {
	anyGem, paidOnly := []Line{{Asset: Asset{Currency: "any"}, Change: 10}}, []Line{{Asset: Asset{Currency: "paid_only"}, Change: 10}}
	for place, costs := range [][][]Line{{anyGem, paidOnly}, {paidOnly, anyGem}} {
		b := newBook(1)
		b.terms = &terms{currencies: currencies{"any": {"paid", "free"}, "paid_only": {"paid"}}}
		for _, currency := range []Currency{"paid", "free"} {
			b.accounts[accountKey{"ann", Asset{Currency: currency}}] = &account{balance: 10}
		}
		payments, refusal := b.spend("ann", costs...)
		require.Nil(t, refusal)
		assert.Equal(t, []Line{{Asset: Asset{Currency: "free"}, Change: 10}}, payments[place])
	}
}

// A change here would make every stored key answer 422 or be forgotten.
// The first six fingerprints are those that format 1 stored.
func TestStoredHashesNeverChange(t *testing.T) {
	assert.Equal(t, "ebbeb2e6-d796-ee88-77f9-9376966726b0", EntryID(hashKey("ann", "k")).String())
	bought, goods := &Operation{ID: EntryID{1, 2, 3}}, Goods{money{"gold": 1, "dust": 2}, stuff{"한 \"a\"": 3}}
	for _, c := range []struct {
		command     Command
		fingerprint int64
	}{
		{buy("gem", 2), -1878122605073570513},
		{Buy{{Item: "한", Quantity: 1, ExpectedPrice: new(Amount(0))}}, -8535536502122741475},
		{Credit{"gold", 5, ""}, 8251212913662098924},
		{Debit{"gems", 5, "a \"fine\"\n"}, -7712899156388207367},
		{Consume{"gem", 2}, -8399151720769360589},
		{Refund{Reason: "asked", purchase: bought}, -7789467615112325643},
		{Refund{Reason: "asked", GiveBack: &goods, purchase: bought}, 4009342673722816360},
		{Exchange{Take: goods, Reason: "craft"}, -7952820533737425082},
		{Buy{{"b", 1, nil, new(Version(2))}, {"a", 3, nil, nil}}, 777606265990903226},
	} {
		assert.Equal(t, c.fingerprint, Request{Command: c.command}.keyed().fingerprint, c.command.meaning())
	}
}

func TestIDsFollowTime(t *testing.T) {
	at := time.Date(2027, 1, 1, 23, 59, 59, 999_999_000, time.UTC)
	series := NewIDSeries(at)
	first, second := series.Next(), series.Next()
	assert.IsIncreasing(t, []string{FirstIDAt(at).String(), first.String(), second.String(), FirstIDAt(at.Add(time.Microsecond)).String()})
	assert.Equal(t, at.Truncate(time.Millisecond), first.Time())
	assert.Equal(t, second, first.Plus(1))
}

func TestLimitsResetOnTheZonesClock(t *testing.T) {
	for name, c := range map[string]struct {
		resets          Resets
		now, last, next string
	}{
		"at the reset itself":     {Resets{Daily, "05:00", "Asia/Seoul", nil}, "2027-01-01T20:00:00Z", "2027-01-01T20:00:00Z", "2027-01-02T20:00:00Z"},
		"just before it":          {Resets{Daily, "05:00", "Asia/Seoul", nil}, "2027-01-01T19:59:59Z", "2026-12-31T20:00:00Z", "2027-01-01T20:00:00Z"},
		"a day of 23 hours":       {Resets{Daily, "05:00", "America/New_York", nil}, "2027-03-14T08:00:00Z", "2027-03-13T10:00:00Z", "2027-03-14T09:00:00Z"},
		"a time that is skipped":  {Resets{Daily, "02:30", "America/New_York", nil}, "2027-03-14T07:00:00Z", "2027-03-13T07:30:00Z", "2027-03-14T07:30:00Z"},
		"a time that comes twice": {Resets{Daily, "02:30", "Europe/Berlin", nil}, "2027-10-31T01:10:00Z", "2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"},
		"a skipped midnight":      {Resets{Daily, "00:00", "America/Santiago", nil}, "2027-09-05T03:30:00Z", "2027-09-04T04:00:00Z", "2027-09-05T04:00:00Z"},
		"a week, on its Sunday":   {Resets{Weekly, "00:00", "UTC", nil}, "2027-01-03T12:00:00Z", "2026-12-28T00:00:00Z", "2027-01-04T00:00:00Z"},
		"a week from Sunday":      {Resets{Weekly, "09:00", "UTC", "sunday"}, "2027-01-03T08:00:00Z", "2026-12-27T09:00:00Z", "2027-01-03T09:00:00Z"},
		"a week from Thursday":    {Resets{Weekly, "00:00", "UTC", 4.0}, "2027-01-02T00:00:00Z", "2026-12-31T00:00:00Z", "2027-01-07T00:00:00Z"},
		"a month":                 {Resets{Monthly, "00:00", "Asia/Seoul", nil}, "2027-01-31T15:00:00Z", "2027-01-31T15:00:00Z", "2027-02-28T15:00:00Z"},
		"a month that is short":   {Resets{Monthly, "00:00", "UTC", 31.0}, "2027-03-01T00:00:00Z", "2027-02-28T00:00:00Z", "2027-03-31T00:00:00Z"},
	} {
		now, err := time.Parse(time.RFC3339, c.now)
		require.NoError(t, err)
		require.NoError(t, c.resets.check(), name)
		last, next := c.resets.Around(now)
		assert.Equal(t, [2]string{c.last, c.next}, [2]string{last.Format(time.RFC3339), next.Format(time.RFC3339)}, name)
	}
	for _, bad := range []Resets{
		{"year", "00:00", "UTC", nil}, {Daily, "24:00", "UTC", nil}, {Daily, "00:00", "Local", nil}, {Daily, "00:00", "Seoul", nil},
		{Daily, "00:00", "UTC", 1.0}, {Weekly, "00:00", "UTC", 8.0}, {Monthly, "00:00", "UTC", "monday"}, {Monthly, "00:00", "UTC", 1.5},
	} {
		assert.Error(t, bad.check(), bad)
	}
}

func TestARefundFreesOnlyTheLimitOfItsOwnPeriod(t *testing.T) {
	daily, monday := &Resets{Daily, "00:00", "UTC", nil}, time.Date(2027, 1, 4, 23, 0, 0, 123_456_000, time.UTC)
	tuesday := monday.Add(2 * time.Hour)
	var count purchaseCount
	count.add(2, daily, monday)
	assert.EqualValues(t, 2, count.inPeriod(daily, monday))
	assert.Zero(t, count.inPeriod(daily, tuesday))
	count.add(1, daily, tuesday)
	assert.EqualValues(t, 1, count.inPeriod(daily, monday), "a clock that steps back")

	count.takeBack(2, FirstIDAt(monday).Time())
	assert.EqualValues(t, 1, count.inPeriod(daily, tuesday))
	count.takeBack(1, FirstIDAt(tuesday).Time())
	assert.Zero(t, count.inPeriod(daily, tuesday))
}
