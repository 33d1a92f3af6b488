package console

import (
	"cmp"
	"time"

	"github.com/purchased/purchased/purchase"
)

// A listing is an item with the names of what it costs and gives.
type listing struct {
	purchase.Listing
	Takes, Gives []line
}

func (v *visit) listing(found purchase.Listing) listing {
	row := listing{Listing: found, Takes: v.goods(found.Cost), Gives: v.goods(found.Contents)}
	if found.Price != nil {
		row.Takes = v.lines([]purchase.Line{{Asset: purchase.Asset{Currency: *found.Currency}, Change: *found.Price}})
	}
	return row
}

// A tag is a state in a word or two.
type tag struct {
	Tone tone
	Text string
}

func (l listing) State() tag {
	switch now := time.Now(); {
	case !*l.Active:
		return tag{quiet, "not for sale"}
	case l.SaleEndsAt != nil && !now.Before(*l.SaleEndsAt):
		return tag{quiet, "sale ended"}
	case l.SaleStartsAt != nil && now.Before(*l.SaleStartsAt):
		return tag{waiting, "not yet on sale"}
	case l.Remaining != nil && *l.Remaining == 0:
		return tag{bad, "sold out"}
	default:
		return tag{good, "on sale"}
	}
}

func (l listing) HasReceipt() bool { return *l.Receipt }

type cataloguePage struct {
	Items      list[listing]
	Currencies list[purchase.Declaration]
}

func (c *console) catalogue(v *visit) (reply, error) {
	var page cataloguePage
	text := v.field("item")
	if err := checkSearch("the item", text); err != nil && text != "" {
		return show("catalogue", "Catalogue", page).refused(err), nil
	}
	var itemsErr, currenciesErr error
	page.Items, itemsErr = readList(v, "items", parseID, func(after purchase.ItemID, limit int) ([]listing, error) {
		found, err := c.Shop.FindItems(v.Context(), text, after, limit)
		return mapped(found, v.listing), err
	}, func(l listing) purchase.ItemID { return l.ID })
	page.Currencies, currenciesErr = readList(v, "currencies", parseID, func(after purchase.Currency, limit int) ([]purchase.Declaration, error) {
		return c.Shop.Currencies(v.Context(), after, limit)
	}, func(d purchase.Declaration) purchase.Currency { return d.Currency })
	return show("catalogue", "Catalogue", page), cmp.Or(itemsErr, currenciesErr)
}

func (c *console) namedItem(v *visit) (purchase.Listing, error) {
	id, err := idField[purchase.ItemID](v)
	if err != nil {
		return purchase.Listing{}, err
	}
	return c.Shop.Item(v.Context(), id)
}

type itemPage struct {
	listing
	History []logRow
}

func (c *console) item(v *visit) (reply, error) {
	found, err := c.namedItem(v)
	if err != nil {
		return reply{}, err
	}
	history, err := c.history(v, "item", string(found.ID))
	answer := show("item", found.Name, itemPage{v.listing(found), history})
	answer.Unchanged = "The item had those terms already."
	return answer, err
}

func (c *console) confirmDeleteItem(v *visit) (reply, error) {
	found, err := c.namedItem(v)
	return show("item-delete", "Delete this item?", found), err
}

func deleteItem(v *visit) (reply, error) {
	_, err := v.desk.EditCatalogue(v.Context(), purchase.Edit{Item: purchase.ItemID(v.Form.Get("id")), Delete: true})
	return redirect(link("/catalogue")), err
}
