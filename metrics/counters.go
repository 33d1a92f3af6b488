// Package metrics counts sales in the database, and reports on them.
package metrics

import (
	"context"

	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// SalesConsumer names the consumer that counts sales, and its dedup markers.
const SalesConsumer = "sales"

// Purchases and refunds add to separate columns, so their order does not matter.
// Rows are taken in sorted order, so competing consumers do not deadlock.
const countSQL = `
INSERT INTO sales_daily AS counter (item_id, day, currency, purchases, units, revenue, refunds, refunded_units, refunded_revenue)
SELECT coalesce(item_id, '') COLLATE "C", day, currency COLLATE "C",
       sum(1 - refund), sum(units * (1 - refund)), sum(total * (1 - refund)), sum(refund), sum(units * refund), sum(total * refund)
FROM (SELECT *, (purchased_at AT TIME ZONE 'UTC')::date AS day
      FROM unnest($1::text[], $2::timestamptz[], $3::text[], $4::bigint[], $5::bigint[], $6::bigint[])
           AS trade (item_id, purchased_at, currency, units, total, refund)) trades
GROUP BY day, currency, ROLLUP (item_id) ORDER BY 1, 2, 3
ON CONFLICT (item_id, day, currency) DO UPDATE
SET purchases = counter.purchases + excluded.purchases, units = counter.units + excluded.units,
    revenue = counter.revenue + excluded.revenue, refunds = counter.refunds + excluded.refunds,
    refunded_units = counter.refunded_units + excluded.refunded_units,
    refunded_revenue = counter.refunded_revenue + excluded.refunded_revenue`

// CountSales is the [outbox.Handler] that adds each purchase and each refund to
// the counters of the day of the purchase.
func CountSales(_ context.Context, tx *txretry.Tx, events []outbox.Event) error {
	trades, err := purchase.Trades(events)
	if err != nil {
		return err
	}
	var rows columns.Table
	for i := range trades {
		trade := &trades[i]
		var refund int64
		if trade.IsRefund {
			refund = 1
		}
		rows.Row().Text(string(trade.Item)).Time(trade.PurchasedAt).Text(string(trade.Currency)).
			Int(int64(trade.Quantity)).Int(int64(trade.Total)).Int(refund)
	}
	rows.Queue(tx, countSQL)
	return nil
}
