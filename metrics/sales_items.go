package metrics

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// ItemFigures are one day's figures for one item.
type ItemFigures struct {
	Item purchase.ItemID `json:"item_id"`
	DayFigures
}

// A SalesKey is a place in the order of [ReadItemSales]. The zero key is the start.
type SalesKey struct {
	Day      string
	Item     purchase.ItemID
	Currency purchase.Currency
}

// Key is the place of these figures.
func (f ItemFigures) Key() SalesKey { return SalesKey{Day: f.Day, Item: f.Item, Currency: f.Currency} }

const (
	itemFiguresSQL = `
SELECT item_id, to_char(day, 'YYYY-MM-DD'), currency, purchases, units::text, revenue::text,
       refunds, refunded_units::text, refunded_revenue::text, (revenue - refunded_revenue)::text
FROM sales_daily WHERE `
	allItemsSQL = itemFiguresSQL + `item_id <> '' AND (day, item_id, currency) > ($1::text::date, $2, $3) AND day <= $4
ORDER BY day, item_id, currency LIMIT $5`
	oneItemSQL = itemFiguresSQL + `item_id = $2 AND (day, currency) > ($1::text::date, $3) AND day <= $4
ORDER BY day, currency LIMIT $5`
)

// ReadItemSales returns up to limit lines that follow after, in order of day,
// item and currency.
func ReadItemSales(ctx context.Context, pool *pgxpool.Pool, filter SalesFilter, after SalesKey, limit int) ([]ItemFigures, error) {
	if first := filter.From.Format(time.DateOnly); after.Day < first {
		after = SalesKey{Day: first}
	}
	sql := allItemsSQL
	if filter.Item != "" {
		sql, after.Item = oneItemSQL, filter.Item
	}
	lastDay := filter.LastDay()
	return txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) ([]ItemFigures, error) {
		// A plan made while the table was small would sort all of it for each page.
		tx.Queue(`SET LOCAL enable_sort = off`)
		rows, _ := tx.Query(ctx, sql, after.Day, after.Item, after.Currency, lastDay, limit)
		return pgx.CollectRows(rows, pgx.RowToStructByPos[ItemFigures])
	}, txretry.WithIsolation(pgx.ReadCommitted))
}
