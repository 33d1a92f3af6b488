package purchase

import (
	"cmp"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/problem"
)

const maxMetadataBytes = 4 << 10

// Version numbers an item's terms. It rises when they change.
type Version int64

// An Item is something that can be held and, if it has a price or a cost, bought.
type Item struct {
	ID ItemID `json:"item_id"`
	Terms
	Version Version `json:"version"`

	// fixedCurrency is that of the first price that the item had, even if it has none now.
	fixedCurrency Currency
	// takes and gives are the lines of buying one.
	takes, gives []Line
}

// Terms are what an editor sets. A nil limit is no limit.
type Terms struct {
	Name     string    `json:"name"`
	Price    *Amount   `json:"price"`
	Currency *Currency `json:"currency"` // set with Price
	// Cost stands in place of Price and Currency.
	Cost *Goods `json:"cost"`
	// Contents is what one unit gives. Nil is one of the item itself.
	Contents *Goods `json:"contents"`
	// Stock is the total ever offered, so storing an item again does not restock it.
	Stock        *Quantity      `json:"stock"`
	PerUserLimit *Quantity      `json:"per_user_limit"`
	LimitResets  *Resets        `json:"limit_resets"`
	SaleStartsAt *time.Time     `json:"sale_starts_at"`
	SaleEndsAt   *time.Time     `json:"sale_ends_at"` // the first instant at which it is off sale
	Active       *bool          `json:"active"`       // by default true
	Receipt      *bool          `json:"receipt"`      // by default true
	Metadata     jsontext.Value `json:"metadata"`
}

// withDefaults returns the terms as they are stored, so that equal terms compare equal.
func (t Terms) withDefaults() Terms {
	t.Active, t.Receipt = cmp.Or(t.Active, new(true)), cmp.Or(t.Receipt, new(true))
	if t.Currency = cmp.Or(t.Currency, new(DefaultCurrency)); t.Price == nil {
		t.Currency = nil
	}
	for _, at := range []**time.Time{&t.SaleStartsAt, &t.SaleEndsAt} {
		if *at != nil {
			*at = new((*at).UTC().Truncate(time.Microsecond))
		}
	}
	if t.LimitResets != nil {
		resets := *t.LimitResets
		resets.At, resets.Zone = cmp.Or(resets.At, "00:00"), cmp.Or(resets.Zone, "UTC")
		t.LimitResets = &resets
	}
	if t.Metadata = t.Metadata.Clone(); t.Metadata.Format() == nil && t.Metadata.Kind() == 'n' {
		t.Metadata = nil
	}
	return t
}

func (t *Terms) check() error {
	if err := cmp.Or(CheckTime("sale_starts_at", t.SaleStartsAt), CheckTime("sale_ends_at", t.SaleEndsAt)); err != nil {
		return err
	}
	switch {
	case t.SaleStartsAt != nil && t.SaleEndsAt != nil && !t.SaleStartsAt.Before(*t.SaleEndsAt):
		return problem.Invalidf("sale_ends_at must be after sale_starts_at")
	case t.Price != nil && t.Cost != nil:
		return problem.Invalidf("cost stands in place of price and currency; give one or the other")
	case t.Price == nil && t.Cost == nil && *t.Active:
		return problem.Invalidf("price or cost is required; send a price of 0 for a free item, or active false for one that cannot be bought")
	case t.LimitResets != nil && t.PerUserLimit == nil:
		return problem.Invalidf("limit_resets needs a per_user_limit")
	case len(t.Metadata) > maxMetadataBytes:
		return problem.Invalidf("metadata has %d bytes; the limit is %d", len(t.Metadata), maxMetadataBytes)
	case t.Metadata != nil && !t.Metadata.IsValid():
		return problem.Invalidf("metadata is not one JSON value")
	}
	var currencyErr, resetsErr error
	if t.Currency != nil {
		currencyErr = CheckID("currency", *t.Currency)
	}
	if t.LimitResets != nil {
		resetsErr = t.LimitResets.check()
	}
	return cmp.Or(CheckText("name", t.Name, maxNameBytes), checkOptional("price", t.Price, 0), currencyErr,
		checkOptionalGoods("cost", t.Cost), checkOptionalGoods("contents", t.Contents),
		checkOptional("stock", t.Stock, 0), checkOptional("per_user_limit", t.PerUserLimit, 1), resetsErr)
}

func checkOptionalGoods(field string, goods *Goods) error {
	switch {
	case goods == nil:
		return nil
	case goods.Len() == 0:
		return problem.Invalidf("%s must name a currency or an item, or be null", field)
	}
	return goods.Check(field)
}

func (i *Item) onSale(now time.Time) bool {
	return *i.Active && (i.SaleStartsAt == nil || !now.Before(*i.SaleStartsAt)) && (i.SaleEndsAt == nil || now.Before(*i.SaleEndsAt))
}

// deriveLines works out takes and gives from the terms.
func (i *Item) deriveLines() {
	i.takes, i.gives = nil, []Line{{Asset: Asset{Item: i.ID}, Change: 1}}
	if i.Price != nil {
		i.takes = []Line{{Asset: Asset{Currency: *i.Currency}, Change: *i.Price}}
	}
	if i.Cost != nil {
		i.takes = i.Cost.Lines()
	}
	if i.Contents != nil {
		i.gives = i.Contents.Lines()
	}
}

// itemColumns leaves out the metadata, which is large and which no rule reads.
const itemColumns = `item_id, name, price, currency, cost, contents, stock, per_user_limit, limit_resets,
sale_starts_at, sale_ends_at, active, receipt, version`

const itemsSQL = `SELECT ` + itemColumns + ` FROM catalogue WHERE item_id = ANY($1)`

func scanItems(rows pgx.Rows, into map[ItemID]*Item) error {
	found, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (*Item, error) {
		var item Item
		return &item, item.scan(row)
	})
	for _, item := range found {
		item.deriveLines()
		into[item.ID] = item
	}
	return err
}

// scan reads itemColumns, and then more.
func (i *Item) scan(row pgx.CollectableRow, more ...any) error {
	err := row.Scan(append([]any{
		&i.ID, &i.Name, &i.Price, &i.fixedCurrency, &i.Cost, &i.Contents, &i.Stock, &i.PerUserLimit, &i.LimitResets,
		&i.SaleStartsAt, &i.SaleEndsAt, &i.Active, &i.Receipt, &i.Version,
	}, more...)...)
	if i.Price != nil {
		i.Currency = new(i.fixedCurrency)
	}
	return err
}

// metadataColumn is scanned into an item's metadata, as bytes.
const metadataColumn = `, convert_to(metadata, 'UTF8')`

func (i *Item) metadata() *[]byte { return (*[]byte)(&i.Metadata) }

func (t *terms) requireItems(ids []ItemID) *problem.Error {
	for _, id := range ids {
		if t.items[id] == nil {
			return unknownItem(id)
		}
	}
	return nil
}

func unknownItem(id ItemID) *problem.Error {
	return problem.New(problem.ItemNotFound, "there is no item %q in the catalogue", id).With(map[string]any{"item_id": id})
}
