package metrics

import (
	"cmp"
	"context"
	"slices"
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
	if !filter.inUTC() {
		return readZonedItemSales(ctx, pool, filter, after, limit)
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

// A zone's day covers parts of two UTC days, or three. The first lines of the whole are among the first of each.
// The row comparison, in place of utc_day = covered, leaves the planner no index but sales_quarters_by_day.
const zonedItemsSQL = `
SELECT item_id, $1::text, currency, ` + sumFiguresSQL + `
FROM (SELECT DISTINCT utc_day AS covered FROM sales_quarters WHERE item_id = '' AND at >= $2 AND at < $3) days, LATERAL (
    SELECT item_id, currency, sum(purchases) AS purchases, sum(units) AS units, sum(revenue) AS revenue,
           sum(refunds) AS refunds, sum(refunded_units) AS refunded_units, sum(refunded_revenue) AS refunded_revenue
    FROM sales_quarters WHERE item_id <> '' AND (utc_day, item_id, currency) > (covered, $4, $5) AND utc_day <= covered AND at >= $2 AND at < $3
    GROUP BY utc_day, item_id, currency ORDER BY utc_day, item_id, currency LIMIT $6) line
GROUP BY item_id, currency ORDER BY item_id, currency LIMIT $6`

func readZonedItemSales(ctx context.Context, pool *pgxpool.Pool, filter SalesFilter, after SalesKey, limit int) (lines []ItemFigures, err error) {
	if filter.From, err = time.Parse(time.DateOnly, after.Day); err != nil {
		return nil, err
	}
	if filter.Item != "" {
		sales, err := ReadSales(ctx, pool, filter)
		slices.SortStableFunc(sales.Days, func(a, b DayFigures) int { return cmp.Compare(a.Day, b.Day) })
		for _, day := range sales.Days {
			if len(lines) < limit && (day.Day > after.Day || day.Currency > after.Currency) {
				lines = append(lines, ItemFigures{filter.Item, day})
			}
		}
		return lines, err
	}
	days, err := filter.withSales(ctx, pool)
	for i := 0; i < len(days.starts) && len(lines) < limit && err == nil; i++ {
		if days.name(i) != after.Day {
			after = SalesKey{}
		}
		rows, _ := pool.Query(ctx, zonedItemsSQL, days.name(i), days.starts[i], days.endOf(i), after.Item, after.Currency, limit-len(lines))
		lines, err = pgx.AppendRows(lines, rows, pgx.RowToStructByPos[ItemFigures])
	}
	return lines, err
}
