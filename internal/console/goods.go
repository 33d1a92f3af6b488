package console

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

// A namedItem has no name if it is not in the catalogue.
type namedItem struct {
	ID   purchase.ItemID
	Name string
}

// itemNames collects the items that a page mentions, so that one query names them all.
type itemNames map[purchase.ItemID]*namedItem

func (n itemNames) of(id purchase.ItemID) *namedItem {
	if n[id] == nil && id != "" {
		n[id] = &namedItem{ID: id}
	}
	return n[id]
}

func (n itemNames) fill(ctx context.Context, shop *purchase.Shop) error {
	if len(n) == 0 {
		return nil
	}
	names, err := shop.Names(ctx, slices.Collect(maps.Keys(n)))
	for id, name := range names {
		n[id].Name = name
	}
	return err
}

// A line is an amount of a currency, or of the item Named.
type line struct {
	purchase.Line
	Named *namedItem
}

func (v *visit) lines(plain []purchase.Line) []line {
	return mapped(plain, func(one purchase.Line) line { return line{one, v.items.of(one.Item)} })
}

func (v *visit) goods(goods *purchase.Goods) []line {
	if goods == nil {
		return nil
	}
	return v.lines(goods.Lines())
}

// An operation is one with its items' names.
type operation struct {
	*purchase.Operation
	Moved []line
	Sold  []line // what was in the cart, where that differs from what it gave
}

func (v *visit) operation(o *purchase.Operation) operation {
	var sold []purchase.Line
	for _, sale := range o.Sales {
		given := slices.ContainsFunc(o.Lines, func(l purchase.Line) bool { return l.Item == sale.Item })
		if o.Kind == purchase.KindPurchase && !given {
			sold = append(sold, purchase.Line{Asset: purchase.Asset{Item: sale.Item}, Change: purchase.Amount(sale.Quantity)})
		}
	}
	return operation{o, v.lines(o.Lines), v.lines(sold)}
}

// itemCalled finds the one item that has this id, or else this name.
func (c *console) itemCalled(v *visit, text string) (purchase.ItemID, error) {
	if err := checkSearch("the item", text); err != nil {
		return "", err
	}
	switch found, err := c.Shop.ItemsCalled(v.Context(), text, 5); {
	case err != nil:
		return "", err
	case len(found) == 0:
		return "", problem.New(problem.ItemNotFound, "no item in the catalogue has the id or the whole name %q", text)
	case len(found) > 1:
		return "", problem.Invalidf("several items are named %q, such as %q; give one's id", text, found)
	default:
		return found[0], nil
	}
}

// In a form, goods are rows of three fields: NAME.kind, NAME.id and NAME.amount.
type goodsRow struct{ Field, Kind, ID, Amount string }

const currencyKind, itemKind = "currency", "item"

func (v *visit) goodsRows(field string) (rows []goodsRow) {
	kinds, ids, amounts := v.Form[field+".kind"], v.Form[field+".id"], v.Form[field+".amount"]
	for i := range min(len(kinds), len(ids), len(amounts)) {
		rows = append(rows, goodsRow{field, kinds[i], strings.TrimSpace(ids[i]), strings.TrimSpace(amounts[i])})
	}
	return rows
}

func rowOf(field string, l purchase.Line) goodsRow {
	if l.IsMoney() {
		return goodsRow{Field: field, Kind: currencyKind, ID: string(l.Currency)}
	}
	return goodsRow{Field: field, Kind: itemKind, ID: string(l.Item)}
}

// readGoods passes over rows whose amount is empty or 0. It returns nil if all are.
func readGoods(rows []goodsRow) (*purchase.Goods, error) {
	goods := purchase.Goods{Currencies: map[purchase.Currency]purchase.Amount{}, Items: map[purchase.ItemID]purchase.Quantity{}}
	for _, row := range rows {
		switch amount, err := optionalWhole[purchase.Amount]("the amount of "+cmp.Or(row.ID, "a row"), row.Amount); {
		case err != nil:
			return nil, err
		case amount == nil || *amount == 0:
		case row.ID == "":
			return nil, problem.Invalidf("the amount %d has no currency or item beside it", *amount)
		case row.Kind == currencyKind:
			goods.Currencies[purchase.Currency(row.ID)] += *amount
		default:
			goods.Items[purchase.ItemID(row.ID)] += purchase.Quantity(*amount)
		}
	}
	if goods.Len() == 0 {
		return nil, nil
	}
	return &goods, nil
}
