package console

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/purchased/purchased/internal/catalogue"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

// Each save offers this many more rows, so that the form needs no script.
const spareGoodsRows = 2

type itemFormPage struct {
	IsNew          bool
	Cost, Contents []goodsRow
	Periods        []purchase.Period
}

// itemForm is for a new item unless the address has an id.
func (c *console) itemForm(v *visit) (reply, error) {
	page := itemFormPage{IsNew: !v.URL.Query().Has("id"), Periods: []purchase.Period{purchase.Daily, purchase.Weekly, purchase.Monthly}}
	if v.Method != http.MethodPost {
		item := purchase.Item{Terms: purchase.Terms{Active: new(true), Receipt: new(true)}}
		if !page.IsNew {
			found, err := c.namedItem(v)
			if err != nil {
				return reply{}, err
			}
			item = found.Item
		}
		v.Form = formOf(item)
	}
	rows := func(field string) []goodsRow {
		filled := slices.DeleteFunc(v.goodsRows(field), func(row goodsRow) bool { return row.ID+row.Amount == "" })
		return append(filled, slices.Repeat([]goodsRow{{Field: field}}, spareGoodsRows)...)
	}
	page.Cost, page.Contents = rows("cost"), rows("contents")
	if page.IsNew {
		return show("item-edit", "Add an item", page), nil
	}
	return show("item-edit", "Edit an item", page), nil
}

func textOf[T any](value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}

// formOf is the reverse of readTerms.
func formOf(item purchase.Item) url.Values {
	form := url.Values{
		"id": {string(item.ID)}, "version": {textOf(&item.Version)}, "name": {item.Name}, "metadata": {string(item.Metadata)},
		"price": {textOf(item.Price)}, "currency": {textOf(item.Currency)}, "stock": {textOf(item.Stock)}, "per_user_limit": {textOf(item.PerUserLimit)},
		"active": {textOf(item.Active)}, "receipt": {textOf(item.Receipt)},
	}
	for field, at := range map[string]*time.Time{"sale_starts_at": item.SaleStartsAt, "sale_ends_at": item.SaleEndsAt} {
		if at != nil {
			form.Set(field, at.UTC().Format("2006-01-02 15:04:05.999999 UTC"))
		}
	}
	for field, goods := range map[string]*purchase.Goods{"cost": item.Cost, "contents": item.Contents} {
		for _, l := range cmp.Or(goods, &purchase.Goods{}).Lines() {
			row := rowOf(field, l)
			form.Add(field+".kind", row.Kind)
			form.Add(field+".id", row.ID)
			form.Add(field+".amount", textOf(&l.Change))
		}
	}
	if resets := item.LimitResets; resets != nil {
		form["every"], form["at"], form["zone"] = []string{string(resets.Every)}, []string{resets.At}, []string{resets.Zone}
		if resets.On != nil {
			form.Set("on", fmt.Sprint(resets.On))
		}
	}
	return form
}

func readTerms(v *visit) (t purchase.Terms, _ error) {
	var errs [7]error
	t.Name, t.Active, t.Receipt = v.Form.Get("name"), new(v.field("active") == "true"), new(v.field("receipt") == "true")
	t.Price, errs[0] = optionalWhole[purchase.Amount]("the price", v.field("price"))
	t.Stock, errs[1] = optionalWhole[purchase.Quantity]("the stock", v.field("stock"))
	t.PerUserLimit, errs[2] = optionalWhole[purchase.Quantity]("the limit for each user", v.field("per_user_limit"))
	t.Cost, errs[3] = v.itemGoods("cost")
	t.Contents, errs[4] = v.itemGoods("contents")
	t.SaleStartsAt, errs[5] = optionalTime("the start of the sale", v.field("sale_starts_at"))
	t.SaleEndsAt, errs[6] = optionalTime("the end of the sale", v.field("sale_ends_at"))
	if currency := purchase.Currency(v.field("currency")); currency != "" && t.Price != nil {
		t.Currency = &currency
	}
	if metadata := v.field("metadata"); metadata != "" {
		t.Metadata = jsontext.Value(metadata)
	}
	if every := purchase.Period(v.field("every")); every != "" {
		t.LimitResets = &purchase.Resets{Every: every, At: v.field("at"), Zone: v.field("zone")}
		if day, err := strconv.Atoi(v.field("on")); err == nil {
			t.LimitResets.On = float64(day) // as JSON has it
		} else if v.field("on") != "" {
			t.LimitResets.On = v.field("on")
		}
	}
	return t, cmp.Or(errs[:]...)
}

// itemGoods refuses a name with no amount, which would drop out of the item unseen.
func (v *visit) itemGoods(field string) (*purchase.Goods, error) {
	rows := v.goodsRows(field)
	for _, row := range rows {
		if row.ID != "" && row.Amount == "" {
			return nil, problem.Invalidf("%q has no amount; give one, or clear the row", row.ID)
		}
	}
	return readGoods(rows)
}

func optionalTime(name, text string) (*time.Time, error) {
	if text == "" {
		return nil, nil
	}
	at, err := catalogue.ReadTime(text, time.UTC)
	if err != nil {
		return nil, problem.Invalidf("%s: %v", name, err)
	}
	return &at, nil
}

func saveItem(v *visit) (reply, error) {
	edit := purchase.Edit{Item: purchase.ItemID(v.field("id")), IfMatch: &purchase.Match{None: !v.URL.Query().Has("id")}}
	next := redirect(link("/item", "id", edit.Item))
	var err error
	if edit.Terms, err = readTerms(v); err != nil {
		return next, err
	}
	if version, err := parseSerial[purchase.Version]("version", v.field("version")); err == nil && !edit.IfMatch.None {
		edit.IfMatch.Versions = []purchase.Version{version}
	}
	switch _, err = v.desk.EditCatalogue(v.Context(), edit); {
	case problem.CodeOf(err) != problem.VersionChanged:
		return next, err
	case edit.IfMatch.None:
		return next, problem.New(problem.ItemInUse, "there is an item with the id %q already", edit.Item)
	default:
		return next, problem.New(problem.VersionChanged, "somebody has changed this item since you opened it; go back to it, see their change, and edit it again")
	}
}
