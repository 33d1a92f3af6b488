package purchase

import (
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
	payments, covered := make([][]Line, len(costs)), map[Currency]Amount{}
	for i, cost := range costs {
		for _, line := range cost {
			if !spendsOthers(line) {
				payments[i] = append(payments[i], line)
				continue
			}
			parts, missing := draw(line.Change, b.terms.currencies[line.Currency], spare)
			if covered[line.Currency] += line.Change - missing; missing > 0 {
				return nil, shortfall(line.Asset, asked[line.Currency], covered[line.Currency])
			}
			for _, part := range parts {
				taken[part.Currency] += part.Change
			}
			payments[i] = append(payments[i], parts...)
		}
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
