package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/internal/feed"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

const (
	// About a tenth of a second's work.
	rollUpEntries = 20_000
	// A report waits this long for its sums, which are far behind only after an upgrade.
	catchUpTimeout = 5 * time.Second
)

// One statement, which adds nothing unless it is the one to move the cursor. Parts
// are counted as in [CountSales], and a refund in the quarter that its purchase's id holds.
const rollUpSQL = `
WITH moved AS (
    UPDATE report_progress SET position = $6, entry = $7 WHERE single AND position = $4 AND entry IS NOT DISTINCT FROM $5 RETURNING 1),
entry AS MATERIALIZED (
    SELECT e.* FROM moved, unnest($1::uuid[], $2::uuid[], $3::boolean[]) AS span (first, last, is_history), LATERAL (
        SELECT kind, currency, amount, item_id, quantity, sales, kind IN ('purchase', 'refund') AND operation_id IS NULL AS is_trade,
               date_bin('15 minutes', created_at, 'epoch') AS at,
               date_bin('15 minutes', coalesce(to_timestamp(('x' || left(replace(refund_of::text, '-', ''), 12))::bit(48)::bigint / 1000), created_at),
                        'epoch') AS purchased_at
        FROM ledger WHERE entry_id BETWEEN first AND last AND (actor = '' OR NOT is_history) OFFSET 0) e),
flows AS (
    INSERT INTO money_flows AS flow
    SELECT at, currency, sum(greatest(amount, 0)), sum(greatest(-amount, 0)) FROM entry WHERE amount <> 0 GROUP BY at, currency
    ON CONFLICT (at, currency) DO UPDATE SET issued = flow.issued + excluded.issued, spent = flow.spent + excluded.spent),
part (at, refund, item_id, currency, units, total, items, trades) AS (
    SELECT purchased_at, kind = 'refund', item_id, currency, sum(abs(quantity)), sum(abs(amount)), count(*), count(*)
    FROM entry WHERE is_trade AND sales IS NULL GROUP BY 1, 2, 3, 4
    UNION ALL
    SELECT purchased_at, kind = 'refund', (sale ->> 'item_id') COLLATE "C", paid.currency,
           (place = 1)::int * (sale ->> 'quantity')::bigint, paid.total, (place = 1)::int, (place = 1 AND position = 1)::int
    FROM entry, jsonb_array_elements(sales) WITH ORDINALITY AS item (sale, position), LATERAL (
        SELECT key COLLATE "C" AS currency, value::bigint AS total, row_number() OVER (ORDER BY key COLLATE "C") AS place
        FROM jsonb_each_text(coalesce(nullif(sale -> 'paid', '{}'), '{"` + string(purchase.DefaultCurrency) + `": 0}'))) paid
    WHERE sales IS NOT NULL)
INSERT INTO sales_quarters AS counter (item_id, at, utc_day, currency, purchases, units, revenue, refunds, refunded_units, refunded_revenue)
SELECT coalesce(item_id, ''), at, (at AT TIME ZONE 'UTC')::date, currency, ` + sumPartsSQL + `
FROM part GROUP BY at, currency, ROLLUP (item_id)
ON CONFLICT (item_id, at, currency) DO UPDATE SET ` + addFiguresSQL

// RollUp adds some of the operations that follow its place in the feed to the sums
// behind [ReadBalances] and reports in a time zone. It reports whether many more
// are waiting. Any number of processes may call it.
func RollUp(ctx context.Context, pool *pgxpool.Pool) (more bool, err error) {
	var from feed.Cursor
	if err := pool.QueryRow(ctx, `SELECT position, entry FROM report_progress WHERE single`).Scan(&from.Position, &from.Entry); err != nil {
		return false, err
	}
	spans, err := feed.Spans(ctx, pool, from, rollUpEntries)
	if err != nil || len(spans) == 0 {
		return false, err
	}
	var ranges columns.Table
	for _, span := range spans {
		ranges.Row().UUID(span.First).UUID(span.Last).Bool(span.Position == feed.History)
	}
	to := spans[len(spans)-1].End()
	if _, err := pool.Exec(ctx, rollUpSQL, append(ranges.Args(), from.Position, from.Entry, to.Position, to.Entry)...); err != nil {
		return false, err
	}
	const manyCommits = 100
	err = pool.QueryRow(ctx, `SELECT $1 = 0 OR (SELECT max(position) FROM feed) > $1::bigint + $2`, to.Position, manyCommits).Scan(&more)
	return more, err
}

// catchUp returns once the sums include all that had committed when it was called.
func catchUp(ctx context.Context, pool *pgxpool.Pool) (err error) {
	for more := true; more; {
		if more, err = feed.Number(ctx, pool); err != nil {
			return err
		}
	}
	var goal feed.Cursor
	err = pool.QueryRow(ctx, `SELECT position, last_entry FROM feed ORDER BY position DESC LIMIT 1`).Scan(&goal.Position, &goal.Entry)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	for deadline := time.Now().Add(catchUpTimeout); err == nil && time.Now().Before(deadline); _, err = RollUp(ctx, pool) {
		var reached bool
		err = pool.QueryRow(ctx, `SELECT entry IS NOT NULL AND (position, entry) >= ($1, $2) FROM report_progress WHERE single`, goal.Position, goal.Entry).Scan(&reached)
		if err != nil || reached {
			return err
		}
	}
	if err != nil {
		return err
	}
	return problem.New(problem.ReportsBehind, "the ledger's history is still being summed for this report; ask again shortly")
}
