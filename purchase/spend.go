package purchase

import (
	"cmp"
	"slices"

	"github.com/purchased/purchased/internal/problem"
)

// spend says which balances pay each of a user's costs. A currency that spends
// others is replaced by those, in their order; any other line stays as it is.
func (b *book) spend(user UserID, costs ...[]Line) ([][]Line, *problem.Error) {
	spendsOthers := func(line Line) bool { return b.terms.currencies[line.Currency] != nil }
	if !slices.ContainsFunc(costs, func(cost []Line) bool { return slices.ContainsFunc(cost, spendsOthers) }) {
		return costs, nil
	}
	// A cost that names a balance itself has no other way to be paid, so it comes first.
	asked, taken := moneyIn(slices.Concat(costs...)), map[Currency]Amount{}
	spare := func(currency Currency) Amount {
		return max(0, b.account(user, Asset{Currency: currency}).balance-asked[currency]-taken[currency])
	}
	type part struct {
		cost int
		Line
	}
	var parts []part
	for i, cost := range costs {
		for _, line := range cost {
			parts = append(parts, part{i, line})
		}
	}
	// For the same reason, currencies with fewer balances come before those with more.
	slices.SortStableFunc(parts, func(x, y part) int {
		return cmp.Or(len(b.terms.currencies[x.Currency])-len(b.terms.currencies[y.Currency]), cmp.Compare(x.Currency, y.Currency))
	})
	payments, covered := make([][]Line, len(costs)), map[Currency]Amount{}
	for _, p := range parts {
		if !spendsOthers(p.Line) {
			payments[p.cost] = append(payments[p.cost], p.Line)
			continue
		}
		drawn, missing := draw(p.Change, b.terms.currencies[p.Currency], spare)
		if covered[p.Currency] += p.Change - missing; missing > 0 {
			return nil, shortfall(p.Asset, asked[p.Currency], covered[p.Currency])
		}
		for _, line := range drawn {
			taken[line.Currency] += line.Change
		}
		payments[p.cost] = append(payments[p.cost], drawn...)
	}
	return payments, nil
}

// draw takes an amount from balances in order, and returns the parts and what is
// still missing. An amount of zero is drawn from the first, so that a free item has a currency.
func draw(amount Amount, balances []Currency, available func(Currency) Amount) (parts []Line, missing Amount) {
	if amount == 0 {
		return []Line{{Asset: Asset{Currency: balances[0]}}}, 0
	}
	for _, currency := range balances {
		if part := min(amount, available(currency)); part > 0 {
			parts, amount = append(parts, Line{Asset: Asset{Currency: currency}, Change: part}), amount-part
		}
	}
	return parts, amount
}
