package metrics

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/purchase"
)

// Figures are sales in one currency. Purchases, Units and Revenue are gross.
type Figures struct {
	Currency        purchase.Currency `json:"currency"`
	Purchases       int64             `json:"purchases"`
	Units           purchase.Sum      `json:"units"`
	Revenue         purchase.Sum      `json:"revenue"`
	Refunds         int64             `json:"refunds"`
	RefundedUnits   purchase.Sum      `json:"refunded_units"`
	RefundedRevenue purchase.Sum      `json:"refunded_revenue"`
	NetRevenue      purchase.Sum      `json:"net_revenue"`
}

// DayFigures are the figures of the purchases made on one day.
type DayFigures struct {
	Day string `json:"day"` // YYYY-MM-DD
	Figures
}

// Sales is a report from the counters.
type Sales struct {
	Totals []Figures    `json:"totals"`
	Days   []DayFigures `json:"days"` // newest first
}

// A SalesFilter narrows a report. Zero fields do not.
type SalesFilter struct {
	Days
	Item purchase.ItemID
}

const sumFiguresSQL = `sum(purchases)::bigint, sum(units)::text, sum(revenue)::text,
sum(refunds)::bigint, sum(refunded_units)::text, sum(refunded_revenue)::text, sum(revenue - refunded_revenue)::text`

// withSales lists the filter's days from the first that has sales to the last.
func (f SalesFilter) withSales(ctx context.Context, pool *pgxpool.Pool) (calendar, error) {
	if err := catchUp(ctx, pool); err != nil {
		return calendar{}, err
	}
	var first, last *time.Time
	err := pool.QueryRow(ctx, `SELECT min(at), max(at) FROM sales_quarters WHERE item_id = $1`, f.Item).Scan(&first, &last)
	if first == nil {
		return calendar{}, err
	}
	return f.calendar(*first, *last), err
}

// ReadSales reports by day and currency, with totals by currency.
func ReadSales(ctx context.Context, pool *pgxpool.Pool, filter SalesFilter) (Sales, error) {
	source, args := `sales_daily WHERE item_id = $1 AND day BETWEEN $2 AND $3`, []any{filter.Item, filter.From, filter.LastDay()}
	if !filter.inUTC() {
		days, err := filter.withSales(ctx, pool)
		if err != nil || len(days.starts) == 0 {
			return Sales{}, err
		}
		source, args = `(SELECT *, $2::date + width_bucket(at, $3::timestamptz[]) - 1 AS day FROM sales_quarters
			WHERE item_id = $1 AND at >= $3[1] AND at < $4) quarters`, []any{filter.Item, days.first, days.starts, days.end}
	}
	rows, _ := pool.Query(ctx, `SELECT coalesce(to_char(day, 'YYYY-MM-DD'), ''), currency, `+sumFiguresSQL+` FROM `+source+`
		GROUP BY currency, ROLLUP (day) ORDER BY day DESC, currency`, args...)
	lines, err := pgx.CollectRows(rows, pgx.RowToStructByPos[DayFigures])
	var sales Sales
	for _, line := range lines {
		if line.Day == "" {
			sales.Totals = append(sales.Totals, line.Figures)
		} else {
			sales.Days = append(sales.Days, line)
		}
	}
	return sales, err
}
