package purchase

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/txretry"
)

// An Item is the catalogue's offer of one thing. A nil limit is no limit.
type Item struct {
	ID       ItemID   `json:"item_id"`
	Name     string   `json:"name"`
	Price    Amount   `json:"price"`
	Currency Currency `json:"currency"`
	// Stock is the total ever offered, so storing an item again does not restock it.
	Stock        *Quantity  `json:"stock"`
	PerUserLimit *Quantity  `json:"per_user_limit"`
	SaleStartsAt *time.Time `json:"sale_starts_at"`
	SaleEndsAt   *time.Time `json:"sale_ends_at"` // the first instant at which it is off sale
	Active       bool       `json:"active"`
}

// A Listing is an item with how it has sold, net of refunds.
type Listing struct {
	Item
	Sold      Sum       `json:"sold"`
	Remaining *Quantity `json:"remaining"`
}

const itemColumns = `item_id, name, price, currency, stock, per_user_limit, sale_starts_at, sale_ends_at, active`

func (i *Item) fields() []any {
	return []any{&i.ID, &i.Name, &i.Price, &i.Currency, &i.Stock, &i.PerUserLimit, &i.SaleStartsAt, &i.SaleEndsAt, &i.Active}
}

func (i *Item) check() error {
	for _, at := range []*time.Time{i.SaleStartsAt, i.SaleEndsAt} {
		if at != nil && (at.UTC().Year() < 1 || at.UTC().Year() > 9999) {
			return problem.Invalidf("sale_starts_at and sale_ends_at must fall in the years 1 to 9999")
		}
	}
	if i.SaleStartsAt != nil && i.SaleEndsAt != nil && !i.SaleStartsAt.Before(*i.SaleEndsAt) {
		return problem.Invalidf("sale_ends_at must be after sale_starts_at")
	}
	return cmp.Or(CheckID("item_id", i.ID), CheckText("name", i.Name, maxNameBytes), CheckWhole("price", i.Price, 0),
		CheckID("currency", i.Currency), checkOptional("stock", i.Stock, 0), checkOptional("per_user_limit", i.PerUserLimit, 1))
}

const putItemSQL = `
INSERT INTO items (` + itemColumns + `) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
ON CONFLICT (item_id) DO UPDATE
SET name = $2, price = $3, currency = $4, stock = $5, per_user_limit = $6, sale_starts_at = $7, sale_ends_at = $8, active = $9`

// PutItem adds an item or replaces its terms. What has been sold stays sold.
func (s *Shop) PutItem(ctx context.Context, item Item) (Listing, error) {
	if err := item.check(); err != nil {
		return Listing{}, err
	}
	_, err := txretry.Run(ctx, s.reads, func(ctx context.Context, tx *txretry.Tx) (struct{}, error) {
		// Buyers queue behind a waiter for this gate, so it gives up soon.
		LimitLockWaits(tx, time.Second)
		tx.Queue(gateAlone)
		if item.Stock != nil {
			if err := foldSales(ctx, tx); err != nil {
				return struct{}{}, err
			}
		}
		tx.Queue(putItemSQL, item.ID, item.Name, item.Price, item.Currency, item.Stock, item.PerUserLimit, item.SaleStartsAt, item.SaleEndsAt, item.Active)
		return struct{}{}, nil
	})
	if violated(err) == "stock_never_exceeded" {
		return Listing{}, problem.New(problem.StockBelowSold, "more than %d of %q are sold already, and stock is the total ever offered; to stop the sale, set active to false",
			*item.Stock, item.ID)
	}
	if err != nil {
		return Listing{}, err
	}
	return s.Item(ctx, item.ID)
}

// Item returns one listing.
func (s *Shop) Item(ctx context.Context, id ItemID) (Listing, error) {
	listings, err := s.listings(ctx, `item_id = $1`, id, 1)
	if err != nil {
		return Listing{}, err
	}
	if len(listings) == 0 {
		return Listing{}, unknownItem(id)
	}
	return listings[0], nil
}

// Items returns up to limit listings with ids above after, in order of id.
func (s *Shop) Items(ctx context.Context, after ItemID, limit int) ([]Listing, error) {
	return s.listings(ctx, `item_id > $1`, after, limit)
}

func (s *Shop) listings(ctx context.Context, condition string, id ItemID, limit int) ([]Listing, error) {
	rows, _ := s.reads.Query(ctx, `
		WITH page AS (SELECT * FROM items WHERE `+condition+` ORDER BY item_id LIMIT $2),
		unfolded AS (
			SELECT jsonb_object_agg(item_id, units) AS units FROM (
				SELECT sale.item_id, sum(sale.units) AS units
				FROM (SELECT unnest(item_ids) AS item_id, unnest(units) AS units FROM unfolded_sales WHERE sale > 0) sale
				WHERE sale.item_id BETWEEN $1 AND (SELECT max(item_id) FROM page) GROUP BY 1) by_item)
		SELECT `+itemColumns+`, (sold + coalesce(((TABLE unfolded) -> item_id)::numeric, 0))::text, (stock - sold)::bigint
		FROM page ORDER BY item_id`, id, limit)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (l Listing, err error) {
		err = row.Scan(append(l.fields(), &l.Sold, &l.Remaining)...)
		return l, err
	})
}

func unknownItem(id ItemID) *problem.Error {
	return problem.New(problem.ItemNotFound, "there is no item %q in the catalogue", id)
}
