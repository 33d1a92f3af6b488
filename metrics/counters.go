// Package metrics counts sales in the database, and reports on them.
package metrics

import (
	"context"
	"maps"
	"slices"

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
       count(*) FILTER (WHERE NOT refund AND opens > 0) - grouping(item_id) * count(*) FILTER (WHERE NOT refund AND opens = 1),
       coalesce(sum(units) FILTER (WHERE NOT refund), 0), coalesce(sum(total) FILTER (WHERE NOT refund), 0),
       count(*) FILTER (WHERE refund AND opens > 0) - grouping(item_id) * count(*) FILTER (WHERE refund AND opens = 1),
       coalesce(sum(units) FILTER (WHERE refund), 0), coalesce(sum(total) FILTER (WHERE refund), 0)
FROM (SELECT item_id, (purchased_at AT TIME ZONE 'UTC')::date AS day, currency, units, total, refund = 1 AS refund, opens
      FROM unnest($1::text[], $2::timestamptz[], $3::text[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bigint[])
           AS part (item_id, purchased_at, currency, units, total, refund, opens)) parts
GROUP BY day, currency, ROLLUP (item_id) ORDER BY 1, 2, 3
ON CONFLICT (item_id, day, currency) DO UPDATE
SET purchases = counter.purchases + excluded.purchases, units = counter.units + excluded.units,
    revenue = counter.revenue + excluded.revenue, refunds = counter.refunds + excluded.refunds,
    refunded_units = counter.refunded_units + excluded.refunded_units,
    refunded_revenue = counter.refunded_revenue + excluded.refunded_revenue`

// A trade has a part for each item and currency. Its revenue is in all of them, but
// its count and units only in the first, so that sums over currencies are right.
const (
	opensNothing int64 = iota
	opensItem          // counts in the item's row
	opensTrade         // counts in the row of all items too
)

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
		opens := opensTrade
		for _, sale := range trade.Sales {
			currencies, units := slices.Sorted(maps.Keys(sale.Paid)), sale.Quantity
			if len(currencies) == 0 { // paid in items alone
				currencies = append(currencies, purchase.DefaultCurrency)
			}
			for _, currency := range currencies {
				rows.Row().Text(string(sale.Item)).Time(trade.PurchasedAt).Text(string(currency)).
					Int(int64(units)).Int(int64(sale.Paid[currency])).Int(refund).Int(opens)
				opens, units = opensNothing, 0
			}
			opens = opensItem
		}
	}
	rows.Queue(tx, countSQL)
	return nil
}
