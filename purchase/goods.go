package purchase

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/purchased/purchased/internal/problem"
)

const maxGoodsNames = 100

// Goods are amounts of money and quantities of items.
type Goods struct {
	Currencies map[Currency]Amount `json:"currencies,omitempty"`
	Items      map[ItemID]Quantity `json:"items,omitempty"`
}

// Len counts the currencies and items.
func (g Goods) Len() int { return len(g.Currencies) + len(g.Items) }

// Equal reports whether both hold the same.
func (g Goods) Equal(other Goods) bool {
	return maps.Equal(g.Currencies, other.Currencies) && maps.Equal(g.Items, other.Items)
}

// Check refuses too many names, a malformed id or an amount out of range, calling the goods field.
func (g Goods) Check(field string) error {
	if g.Len() > maxGoodsNames {
		return problem.Invalidf("%s names %d currencies and items; the limit is %d", field, g.Len(), maxGoodsNames)
	}
	for currency, amount := range g.Currencies {
		if err := cmp.Or(CheckID("a currency in "+field, currency), CheckWhole(field+".currencies."+string(currency), amount, 1)); err != nil {
			return err
		}
	}
	for item, quantity := range g.Items {
		if err := cmp.Or(CheckID("an item in "+field, item), CheckWhole(field+".items."+string(item), quantity, 1)); err != nil {
			return err
		}
	}
	return nil
}

// Lines returns a line that gives each of the goods, currencies first and then by name.
func (g Goods) Lines() []Line {
	lines := make([]Line, 0, g.Len())
	for currency, amount := range g.Currencies {
		lines = append(lines, Line{Asset: Asset{Currency: currency}, Change: amount})
	}
	for item, quantity := range g.Items {
		lines = append(lines, Line{Asset: Asset{Item: item}, Change: Amount(quantity)})
	}
	return mergeLines(lines)
}

// meaning is part of stored fingerprints.
func (g Goods) meaning() string {
	var text strings.Builder
	for _, line := range g.Lines() {
		fmt.Fprintf(&text, "(%q %q %d)", line.Currency, line.Item, line.Change)
	}
	return text.String()
}

func (g Goods) itemIDs() []ItemID { return slices.Sorted(maps.Keys(g.Items)) }

// goodsOf is the reverse of [Goods.Lines].
func goodsOf(lines []Line) Goods {
	goods := Goods{Currencies: map[Currency]Amount{}, Items: map[ItemID]Quantity{}}
	for _, line := range lines {
		if line.IsMoney() {
			goods.Currencies[line.Currency] += line.Change
		} else {
			goods.Items[line.Item] += Quantity(line.Change)
		}
	}
	return goods
}
