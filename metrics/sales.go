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

// DayFigures are the figures of the purchases made on one UTC day.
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
	From, To time.Time // days, both included
	Item     purchase.ItemID
}

// LastDay is To, or the last day that can be written.
func (f SalesFilter) LastDay() time.Time {
	if f.To.IsZero() {
		return time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)
	}
	return f.To
}

// ReadSales reports by day and currency, with totals by currency.
func ReadSales(ctx context.Context, pool *pgxpool.Pool, filter SalesFilter) (Sales, error) {
	rows, _ := pool.Query(ctx, `
		SELECT coalesce(to_char(day, 'YYYY-MM-DD'), ''), currency, sum(purchases)::bigint, sum(units)::text, sum(revenue)::text,
		       sum(refunds)::bigint, sum(refunded_units)::text, sum(refunded_revenue)::text, sum(revenue - refunded_revenue)::text
		FROM sales_daily WHERE item_id = $1 AND day BETWEEN $2 AND $3
		GROUP BY currency, ROLLUP (day) ORDER BY day DESC, currency`, filter.Item, filter.From, filter.LastDay())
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
