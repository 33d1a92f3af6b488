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

// A trade has a part for each item and currency. Its revenue is in all of them. It
// counts once for each item, in that item's first part, which also has the units; and
// once in all, in its very first. So sums over currencies are right.
//
// Purchases and refunds add to separate columns, so their order does not matter.
const (
	sumPartsSQL = `
coalesce(CASE grouping(item_id) WHEN 0 THEN sum(items) FILTER (WHERE NOT refund) ELSE sum(trades) FILTER (WHERE NOT refund) END, 0),
coalesce(sum(units) FILTER (WHERE NOT refund), 0), coalesce(sum(total) FILTER (WHERE NOT refund), 0),
coalesce(CASE grouping(item_id) WHEN 0 THEN sum(items) FILTER (WHERE refund) ELSE sum(trades) FILTER (WHERE refund) END, 0),
coalesce(sum(units) FILTER (WHERE refund), 0), coalesce(sum(total) FILTER (WHERE refund), 0)`

	addFiguresSQL = `
purchases = counter.purchases + excluded.purchases, units = counter.units + excluded.units,
revenue = counter.revenue + excluded.revenue, refunds = counter.refunds + excluded.refunds,
refunded_units = counter.refunded_units + excluded.refunded_units,
refunded_revenue = counter.refunded_revenue + excluded.refunded_revenue`

	// Rows are taken in sorted order, so competing consumers do not deadlock.
	countSQL = `
INSERT INTO sales_daily AS counter (item_id, day, currency, purchases, units, revenue, refunds, refunded_units, refunded_revenue)
SELECT coalesce(item_id, '') COLLATE "C", day, currency COLLATE "C", ` + sumPartsSQL + `
FROM (SELECT unnest($1::text[]) COLLATE "C", (unnest($2::timestamptz[]) AT TIME ZONE 'UTC')::date, unnest($3::text[]) COLLATE "C",
             unnest($4::bigint[]), unnest($5::bigint[]), unnest($6::boolean[]), unnest($7::bigint[]), unnest($8::bigint[])
     ) part (item_id, day, currency, units, total, refund, items, trades)
GROUP BY day, currency, ROLLUP (item_id) ORDER BY 1, 2, 3
ON CONFLICT (item_id, day, currency) DO UPDATE SET ` + addFiguresSQL
)

// CountSales is the [outbox.Handler] that adds each purchase and each refund to
// the counters of the day of the purchase.
func CountSales(_ context.Context, tx *txretry.Tx, events []outbox.Event) error {
	decoded, err := purchase.Trades(events)
	if err != nil {
		return err
	}
	var rows columns.Table
	for i := range decoded {
		trade := &decoded[i]
		trades := int64(1)
		for _, sale := range trade.Sales {
			currencies, units, items := slices.Sorted(maps.Keys(sale.Paid)), sale.Quantity, int64(1)
			if len(currencies) == 0 { // paid in items alone
				currencies = append(currencies, purchase.DefaultCurrency)
			}
			for _, currency := range currencies {
				rows.Row().Text(string(sale.Item)).Time(trade.PurchasedAt).Text(string(currency)).
					Int(int64(units)).Int(int64(sale.Paid[currency])).Bool(trade.IsRefund).Int(items).Int(trades)
				units, items, trades = 0, 0, 0
			}
		}
	}
	rows.Queue(tx, countSQL)
	return nil
}
