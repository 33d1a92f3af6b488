package purchase

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/purchased/purchased/internal/problem"
)

// A model is the shop's rules, written naively and apart from the real ones: one
// request at a time, on a copy of the user's holdings, and by single units where it can.
// An asset is "$gold" or "potion".
type model struct {
	items  map[ItemID]Terms
	spends map[string][]string
	held   map[UserID]tally
	bought map[UserID]tally
	sold   tally
	keys   map[string]modelKey
	// left has, for each purchase, what it took and gave, less its refunds.
	left map[EntryID]*modelPurchase
}

type tally map[string]int64

type modelPurchase struct{ took, gave, units tally }

type modelKey struct {
	meaning string
	outcome modelOutcome
}

// A modelOutcome is a refusal, or what moved and what the user then had of it.
type modelOutcome struct {
	Code              problem.Code
	Took, Gave, After tally
	Replayed          bool
}

func tallyOf(goods *Goods, times Quantity) tally {
	t := tally{}
	for currency, amount := range cmp.Or(goods, &Goods{}).Currencies {
		t["$"+string(currency)] = int64(amount) * int64(times)
	}
	for item, quantity := range cmp.Or(goods, &Goods{}).Items {
		t[string(item)] = int64(quantity) * int64(times)
	}
	return t
}

func (t tally) add(other tally, sign int64) tally {
	for name, amount := range other {
		if t[name] += sign * amount; t[name] == 0 {
			delete(t, name)
		}
	}
	return t
}

func (t tally) names() []string { return slices.Sorted(maps.Keys(t)) }

func refused(code problem.Code) modelOutcome { return modelOutcome{Code: code} }

// play takes the id that the shop gave, so that refunds can name the purchase.
func (m *model) play(request Request, id EntryID) modelOutcome {
	key := string(request.User) + " " + string(request.Key)
	if first, seen := m.keys[key]; seen && first.meaning != request.Command.meaning() {
		return refused(problem.KeyReused)
	} else if seen {
		first.outcome.Replayed = true
		return first.outcome
	}
	if m.held[request.User] == nil {
		m.held[request.User], m.bought[request.User] = tally{}, tally{}
	}
	outcome := m.decide(request.User, request.Command, id)
	if !slices.Contains([]problem.Code{problem.ItemNotFound, problem.CurrencyNotFound, problem.InvalidRequest}, outcome.Code) {
		m.keys[key] = modelKey{request.Command.meaning(), outcome}
	}
	return outcome
}

func (m *model) decide(user UserID, command Command, id EntryID) modelOutcome {
	switch c := command.(type) {
	case Credit:
		return m.move(user, nil, tally{"$" + string(c.Currency): int64(c.Amount)})
	case Debit:
		return m.move(user, tally{"$" + string(c.Currency): int64(c.Amount)}, nil)
	case Consume:
		return m.move(user, tally{string(c.Item): int64(c.Quantity)}, nil)
	case Payment:
		return m.move(user, nil, tallyOf(&c.Goods, 1))
	case Exchange:
		for _, item := range c.items() {
			if _, listed := m.items[item]; !listed {
				return refused(problem.ItemNotFound)
			}
		}
		return m.move(user, tallyOf(&c.Take, 1), tallyOf(&c.Give, 1))
	case Buy:
		return m.buy(user, c, id)
	default:
		return m.refund(user, c.(Refund))
	}
}

func (m *model) move(user UserID, take, give tally) modelOutcome {
	for _, name := range append(take.names(), give.names()...) {
		if _, declared := m.spends[name]; name[0] == '$' && !declared {
			return refused(problem.CurrencyNotFound)
		}
	}
	if give["$gem"] > 0 {
		return refused(problem.InvalidRequest)
	}
	take = tally{}.add(take, 1)
	for ; take["$gem"] > 0; take.add(tally{"$gem": 1}, -1) {
		from := slices.IndexFunc(m.spends["$gem"], func(name string) bool { return m.held[user][name] > take[name] })
		if from < 0 {
			return refused(problem.InsufficientFunds)
		}
		take[m.spends["$gem"][from]]++
	}
	held := maps.Clone(m.held[user])
	for _, isMoney := range []bool{true, false} {
		for _, name := range take.names() {
			if strings.HasPrefix(name, "$") == isMoney && held[name] < take[name] {
				return refused(map[bool]problem.Code{true: problem.InsufficientFunds, false: problem.InsufficientItems}[isMoney])
			}
		}
		for _, name := range give.names() {
			if strings.HasPrefix(name, "$") == isMoney && held[name]-take[name]+give[name] > MaxWhole {
				return refused(map[bool]problem.Code{true: problem.BalanceLimit, false: problem.InventoryLimit}[isMoney])
			}
		}
	}
	m.held[user] = held.add(take, -1).add(give, 1)
	outcome := modelOutcome{Took: take, Gave: tally{}.add(give, 1), After: tally{}}
	for _, name := range append(take.names(), give.names()...) {
		outcome.After[name] = held[name]
	}
	return outcome
}

func (m *model) buy(user UserID, cart Buy, id EntryID) modelOutcome {
	take, give, units := tally{}, tally{}, tally{}
	for _, wanted := range cart {
		if _, listed := m.items[wanted.Item]; !listed {
			return refused(problem.ItemNotFound)
		}
	}
	for _, wanted := range cart {
		item := m.items[wanted.Item]
		if item.Active != nil && !*item.Active {
			return refused(problem.NotOnSale)
		}
		if wanted.ExpectedPrice != nil && (item.Price == nil || *item.Price != *wanted.ExpectedPrice) {
			return refused(problem.PriceChanged)
		}
		if item.Price != nil {
			item.Cost = &Goods{Currencies: map[Currency]Amount{*cmp.Or(item.Currency, new(DefaultCurrency)): *item.Price}}
		}
		take.add(tallyOf(item.Cost, wanted.Quantity), 1)
		give.add(tallyOf(cmp.Or(item.Contents, &Goods{Items: map[ItemID]Quantity{wanted.Item: 1}}), wanted.Quantity), 1)
		units[string(wanted.Item)] += int64(wanted.Quantity)
	}
	for _, wanted := range cart {
		switch item, name := m.items[wanted.Item], string(wanted.Item); {
		case item.Stock != nil && m.sold[name]+units[name] > int64(*item.Stock):
			return refused(problem.SoldOut)
		case item.PerUserLimit != nil && m.bought[user][name]+units[name] > int64(*item.PerUserLimit):
			return refused(problem.LimitReached)
		case m.bought[user][name]+units[name] > MaxWhole:
			return refused(problem.InventoryLimit)
		}
	}
	outcome := m.move(user, take, give)
	if outcome.Code == "" {
		m.sold.add(units, 1)
		m.bought[user].add(units, 1)
		m.left[id] = &modelPurchase{maps.Clone(outcome.Took), maps.Clone(outcome.Gave), units}
	}
	return outcome
}

func (m *model) refund(user UserID, c Refund) modelOutcome {
	left := m.left[c.purchase.ID]
	give, take := tallyOf(c.GiveBack, 1), tallyOf(c.TakeBack, 1)
	if c.GiveBack == nil && c.TakeBack == nil {
		if give, take = maps.Clone(left.took), maps.Clone(left.gave); len(give)+len(take) == 0 {
			return refused(problem.AlreadyRefunded)
		}
	}
	for ; give["$gem"] > 0; give.add(tally{"$gem": 1}, -1) {
		if left.took["$paid"] > give["$paid"] {
			give["$paid"]++
		} else {
			give["$free"]++
		}
	}
	took, gave := maps.Clone(left.took).add(give, -1), maps.Clone(left.gave).add(take, -1)
	for _, amount := range append(slices.Collect(maps.Values(took)), slices.Collect(maps.Values(gave))...) {
		if amount < 0 {
			return refused(problem.RefundExceedsPurchase)
		}
	}
	outcome := m.move(user, take, give)
	if outcome.Code == problem.InsufficientFunds || outcome.Code == problem.InsufficientItems {
		return refused(problem.GoodsConsumed)
	}
	if outcome.Code == "" {
		if left.took, left.gave = took, gave; len(took)+len(gave) == 0 {
			m.sold.add(left.units, -1)
			m.bought[user].add(left.units, -1)
		}
	}
	return outcome
}

// asModel is what the model should say of a real outcome.
func asModel(outcome Outcome) modelOutcome {
	told := modelOutcome{Code: codeOf(outcome), Replayed: outcome.Replayed}
	if outcome.Operation == nil {
		return told
	}
	told.Took, told.Gave, told.After = tally{}, tally{}, tally{}
	for _, line := range outcome.Operation.Lines {
		name := string(line.Item)
		if line.IsMoney() {
			name = "$" + string(line.Currency)
		}
		told.Took.add(tally{name: int64(max(0, -line.Change))}, 1)
		told.Gave.add(tally{name: int64(max(0, line.Change))}, 1)
		if line.Change != 0 {
			told.After[name] = int64(*line.Balance)
		}
	}
	return told
}
