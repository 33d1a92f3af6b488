package campaign

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

const maxHeadingBytes = 256

// Columns name, for each currency and item whose amount differs by recipient,
// the heading of its column in the file.
type Columns struct {
	Currencies map[purchase.Currency]string `json:"currencies,omitempty"`
	Items      map[purchase.ItemID]string   `json:"items,omitempty"`
}

// Len is the number of columns.
func (c Columns) Len() int { return len(c.Currencies) + len(c.Items) }

func (c Columns) equal(other Columns) bool {
	return maps.Equal(c.Currencies, other.Currencies) && maps.Equal(c.Items, other.Items)
}

func (c Columns) check(fixed purchase.Goods) error {
	return cmp.Or(checkColumns("currencies", c.Currencies, fixed.Currencies), checkColumns("items", c.Items, fixed.Items))
}

func checkColumns[Name ~string, N any](kind string, headings map[Name]string, fixed map[Name]N) error {
	for name, heading := range headings {
		if _, twice := fixed[name]; twice {
			return problem.Invalidf("%q has both an amount for everybody and a column; keep one", name)
		}
		field := "reward_columns." + kind
		if err := cmp.Or(purchase.CheckID("a name in "+field, name), purchase.CheckText(field+"."+string(name), heading, maxHeadingBytes)); err != nil {
			return err
		}
	}
	return nil
}

// A share is one recipient's own amounts, as they are stored: a number for each
// column, with spaces between. It is empty where everybody gets the same.
type share = string

func newShare(amounts []int64) share {
	numbers := make([]string, len(amounts))
	for i, amount := range amounts {
		numbers[i] = strconv.FormatInt(amount, 10)
	}
	return strings.Join(numbers, " ")
}

// A tariff turns a recipient's share into their whole reward.
type tariff struct {
	fixed purchase.Goods
	// What a share's numbers are of, in its order.
	currencies []purchase.Currency
	items      []purchase.ItemID
}

func newTariff(fixed purchase.Goods, columns Columns) *tariff {
	return &tariff{fixed: fixed, currencies: slices.Sorted(maps.Keys(columns.Currencies)), items: slices.Sorted(maps.Keys(columns.Items))}
}

// entries is the most ledger rows that a reward takes: each has a currency and an item.
func (t *tariff) entries() int {
	return max(len(t.fixed.Currencies)+len(t.currencies), len(t.fixed.Items)+len(t.items))
}

// sample is a reward that names everything.
func (t *tariff) sample() (purchase.Goods, error) {
	return t.reward(strings.Repeat("1 ", len(t.currencies)+len(t.items)))
}

// headings lists the columns in the order of a share.
func (t *tariff) headings(columns Columns) (headings []string) {
	for _, currency := range t.currencies {
		headings = append(headings, columns.Currencies[currency])
	}
	for _, item := range t.items {
		headings = append(headings, columns.Items[item])
	}
	return headings
}

func (t *tariff) reward(own share) (purchase.Goods, error) {
	numbers := strings.Fields(own)
	if len(numbers) != len(t.currencies)+len(t.items) {
		return purchase.Goods{}, fmt.Errorf("the stored amounts %q do not fit the campaign's columns", own)
	}
	currencies, currencyErr := withAmounts(t.fixed.Currencies, t.currencies, numbers)
	items, itemErr := withAmounts(t.fixed.Items, t.items, numbers[len(t.currencies):])
	return purchase.Goods{Currencies: currencies, Items: items}, cmp.Or(currencyErr, itemErr)
}

func withAmounts[Name comparable, N ~int64](fixed map[Name]N, names []Name, numbers []string) (map[Name]N, error) {
	if len(names) == 0 {
		return fixed, nil
	}
	all := make(map[Name]N, len(fixed)+len(names))
	maps.Copy(all, fixed)
	for i, name := range names {
		number, err := strconv.ParseInt(numbers[i], 10, 64)
		if err != nil {
			return nil, err
		}
		if number != 0 {
			all[name] = N(number)
		}
	}
	return all, nil
}

// A Total is what a campaign issues if every recipient is paid. It can pass 2^63.
type Total struct {
	Currencies map[purchase.Currency]*big.Int `json:"currencies"`
	Items      map[purchase.ItemID]*big.Int   `json:"items"`
}

func (t *tariff) total(recipients int64, shareTotals []string) Total {
	return Total{
		Currencies: totals(t.fixed.Currencies, recipients, t.currencies, shareTotals),
		Items:      totals(t.fixed.Items, recipients, t.items, shareTotals[min(len(t.currencies), len(shareTotals)):]),
	}
}

func totals[Name comparable, N ~int64](fixed map[Name]N, recipients int64, names []Name, sums []string) map[Name]*big.Int {
	all := map[Name]*big.Int{}
	for name, each := range fixed {
		all[name] = new(big.Int).Mul(big.NewInt(int64(each)), big.NewInt(recipients))
	}
	for i, name := range names {
		if all[name] = new(big.Int); i < len(sums) { // an empty list has no sums
			all[name].SetString(sums[i], 10)
		}
	}
	return all
}
