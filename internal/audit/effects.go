package audit

import (
	"fmt"

	"github.com/purchased/purchased/internal/effects"
	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/notifier"
)

// The consumers' names, as SQL.
const (
	mailSQL  = `'` + notifier.MailConsumer + `'`
	salesSQL = `'` + metrics.SalesConsumer + `'`
)

const transitBeganSQL = `current_setting('audit.transit_began')::timestamptz`

// underwaySQL lists the events that have not reached a consumer, and still may.
// Dead letters are among them: they have a check of their own, and a repair
// would only queue a second copy behind the first.
const underwaySQL = `(
SELECT event_id, bool_or(consumer IN ('', ` + mailSQL + `)) AS to_mail, bool_or(consumer IN ('', ` + salesSQL + `)) AS to_sales
FROM (SELECT unnest(coalesce(event_ids, ARRAY[event_id])) AS event_id, '' AS consumer FROM outbox_events
      UNION ALL
      SELECT unnest(event_ids), '' FROM outbox_finished WHERE status = 'PUBLISHED' AND finished_at > ` + transitBeganSQL + `
      UNION ALL
      SELECT event_id, consumer FROM outbox_parked) events
GROUP BY event_id)`

// markedSQL holds for an entry if a consumer has handled its event: the marker,
// joined under the given name, is there or was pruned.
func markedSQL(consumer, marker string) string {
	return `(` + marker + `.event_id IS NOT NULL OR coalesce(
        entry.entry_id <= (SELECT through FROM effect_pruned WHERE effect = ` + consumer + ` ORDER BY through DESC LIMIT 1)
        AND entry.entry_id NOT IN (SELECT entry_id FROM effect_gaps WHERE effect = ` + consumer + `), false))`
}

var mailMarkedSQL, saleMarkedSQL = markedSQL(mailSQL, "mail"), markedSQL(salesSQL, "sale")

// tradesSQL is every purchase and refund, with what became of its event. Each
// join is on a unique key, so the planner drops those that a query does not use.
var tradesSQL = `(
SELECT entry.*,
       mailbox.mail_id IS NOT NULL AS has_mail,
       ` + mailMarkedSQL + ` AS mail_marked,
       ` + saleMarkedSQL + ` AS sale_marked,
       mailbox.mail_id IS NULL AND NOT ` + mailMarkedSQL + ` AND underway.to_mail IS NOT TRUE AS mail_lost,
       NOT ` + saleMarkedSQL + ` AND underway.to_sales IS NOT TRUE AS sale_lost
FROM ledger entry
LEFT JOIN mailbox ON mailbox.user_id = entry.user_id AND mailbox.mail_id = entry_id
LEFT JOIN outbox_handled mail ON mail.consumer = ` + mailSQL + ` AND mail.event_id = entry_id::text
LEFT JOIN outbox_handled sale ON sale.consumer = ` + salesSQL + ` AND sale.event_id = entry_id::text
LEFT JOIN ` + underwaySQL + ` underway ON underway.event_id = entry_id::text
WHERE ` + opensTradeSQL + `)`

// A refund counts on the day of its purchase, which the purchase's id holds.
const daySQL = `(coalesce(to_timestamp(('x' || left(replace(refund_of::text, '-', ''), 12))::bit(48)::bigint / 1000), created_at) AT TIME ZONE 'UTC')::date`

// wrongCountersSQL lists the rows of sales_daily, present or not, that differ
// from the trades that have a sales marker.
var wrongCountersSQL = `(
SELECT item_id, day, currency, counted, marked
FROM (SELECT item_id, day, currency,
             ARRAY[purchases, units, revenue, refunds, refunded_units, refunded_revenue] AS counted FROM sales_daily) counter
FULL JOIN (
    SELECT coalesce(item_id, '') AS item_id, day, currency,
           ARRAY[sum(item_purchases) - grouping(item_id) * sum(item_purchases - purchases), sum(units), sum(revenue),
                 sum(item_refunds) - grouping(item_id) * sum(item_refunds - refunds), sum(refunded_units), sum(refunded_revenue)] AS marked
    FROM (SELECT item_id, ` + daySQL + ` AS day, currency,
                 count(*) FILTER (WHERE kind = 'purchase' AND opens_trade) AS purchases,
                 count(*) FILTER (WHERE kind = 'purchase' AND opens_item) AS item_purchases,
                 coalesce(sum(units) FILTER (WHERE kind = 'purchase'), 0) AS units,
                 coalesce(sum(money) FILTER (WHERE kind = 'purchase'), 0) AS revenue,
                 count(*) FILTER (WHERE kind = 'refund' AND opens_trade) AS refunds,
                 count(*) FILTER (WHERE kind = 'refund' AND opens_item) AS item_refunds,
                 coalesce(sum(units) FILTER (WHERE kind = 'refund'), 0) AS refunded_units,
                 coalesce(sum(money) FILTER (WHERE kind = 'refund'), 0) AS refunded_revenue
          FROM ` + salePartsOf(`(SELECT * FROM `+tradesSQL+` trade WHERE sale_marked)`) + ` part GROUP BY 1, 2, 3) by_item
    GROUP BY day, currency, ROLLUP (item_id)) expected USING (item_id, day, currency)
WHERE counted IS DISTINCT FROM marked)`

// skipsSQL joins a remark to each trade whose event was skipped.
const skipsSQL = `
LEFT JOIN (SELECT DISTINCT event_id, '; an operator skipped its event' AS skipped FROM outbox_actions WHERE action = 'skip') skip
ON skip.event_id = entry_id::text`

// effectChecks follow each purchase and refund across the broker. An effect and
// its marker commit together, so one without the other is never in transit.
var effectChecks = []check{
	{"mail_missing", `
		SELECT kind || ' ' || entry_id,
		       concat('user ', to_json(user_id), ' has no mail for it',
		              CASE WHEN mail_marked THEN '; it was delivered, and is gone' END, skipped)
		FROM ` + tradesSQL + ` trade` + skipsSQL + ` WHERE mail_lost OR mail_marked AND NOT has_mail AND NOT no_receipt`},

	{"mail_unmarked", `
		SELECT kind || ' ' || entry_id, 'its mail has no dedup marker'
		FROM ` + tradesSQL + ` trade WHERE has_mail AND NOT mail_marked`},

	// A receipt has its entry's id, so a second one for a purchase shows up here.
	{"mail_phantom", `
		SELECT 'mail ' || mail_id,
		       format('user %s has it for purchase %L, and no entry of theirs matches it', to_json(mailbox.user_id), purchase_id)
		FROM mailbox LEFT JOIN ledger ON entry_id = mail_id AND ledger.user_id = mailbox.user_id AND ` + opensTradeSQL + `
		WHERE purchase_id IS DISTINCT FROM coalesce(refund_of, entry_id)`},

	{"sale_missing", `
		SELECT kind || ' ' || entry_id, concat('the sales consumer has no marker for it', skipped)
		FROM ` + tradesSQL + ` trade` + skipsSQL + ` WHERE sale_lost`},

	// In format 1, rewards passed through the sales queue too. Their ids are version 5 UUIDs.
	{"marker_phantom", `
		SELECT 'event ' || to_json(event_id), format('the %s consumer handled it, and it is no purchase or refund', consumer)
		FROM outbox_handled
		WHERE (consumer = ` + mailSQL + ` OR consumer = ` + salesSQL + ` AND event_id NOT LIKE '________-____-5___-____-____________')
		  AND NOT EXISTS (SELECT FROM ledger WHERE entry_id::text = event_id AND ` + isTradeSQL + `)`},

	{"sales_counter", `
		SELECT format('%s, %s, %s', to_char(day, 'YYYY-MM-DD'),
		              CASE item_id WHEN '' THEN 'all items' ELSE 'item ' || to_json(item_id) END, to_json(currency)),
		       format('purchases, units and revenue, then the same refunded, are %s; the marked entries give %s',
		              coalesce(counted::text, 'missing'), coalesce(marked::text, 'none'))
		FROM ` + wrongCountersSQL + ` wrong`},

	// A redriven message that stays has no consumer, and is listed nowhere else.
	{"dead_letter", `
		SELECT 'letter ' || seq, format('event %s is DEAD: %s', to_json(event_id), to_json(last_error))
		FROM outbox_events WHERE status = 'DEAD'
		UNION ALL
		SELECT 'letter ' || seq, format('the %s consumer parked event %s: %s', consumer, to_json(event_id), to_json(last_error))
		FROM outbox_parked WHERE NOT redriven OR parked_at < ` + transitBeganSQL},
}

// markerChecks covers each effect inside the database that has no checks of its own above.
func markerChecks(all []effects.Effect) (checks []check) {
	for _, effect := range all {
		if effect.Outside() || effect.Name == notifier.MailConsumer || effect.Name == metrics.SalesConsumer {
			continue
		}
		name := `'` + effect.Name + `'`
		checks = append(checks, check{effect.Name + "_missing", fmt.Sprintf(`
			SELECT kind || ' ' || entry_id, 'the consumer has no marker for it'
			FROM ledger entry
			LEFT JOIN outbox_handled marker ON consumer = %[1]s AND marker.event_id = entry_id::text
			LEFT JOIN %[2]s underway ON underway.event_id = entry_id::text
			WHERE operation_id IS NULL AND kind::text = ANY(string_to_array(btrim('%[3]s', '[]'), ' ')) AND NOT %[4]s AND underway.event_id IS NULL`,
			name, underwaySQL, effect.Kinds(), markedSQL(name, "marker"))})
	}
	return checks
}
