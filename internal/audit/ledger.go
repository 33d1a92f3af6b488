package audit

// ledgerChecks compare the ledger with all that commits together with it, so
// nothing here is ever in transit. Sums are numeric: damage may overflow a bigint.
var ledgerChecks = []check{
	{"balance", `
		SELECT format('user %s, %s', to_json(user_id), to_json(currency)),
		       format('the wallet holds %s, and its ledger sums to %s', sum(held), sum(moved))
		FROM (SELECT user_id, currency, coalesce(balance, 0) AS held, 0 AS moved FROM wallets
		      UNION ALL
		      SELECT user_id, currency, 0, amount FROM ledger WHERE amount <> 0) money
		GROUP BY user_id, currency HAVING sum(held) <> sum(moved)`},

	// Against the entry before, not the running sum: one bad entry is then not
	// followed by a finding for every later one.
	{"running_balance", `
		SELECT 'entry ' || entry_id,
		       format('user %s had %s %s and it moved %s, but it records %s', to_json(user_id), before, to_json(currency), amount, balance)
		FROM (SELECT entry_id, user_id, currency, amount, balance,
		             lag(balance, 1, 0::bigint) OVER (PARTITION BY user_id, currency ORDER BY seq) AS before
		      FROM ledger WHERE currency <> '') entry
		WHERE before::numeric + amount <> balance`},

	{"inventory", `
		SELECT format('user %s, item %s', to_json(user_id), to_json(item_id)),
		       format('the inventory has %s held and %s bought, and the ledger has %s and %s', sum(held), sum(bought), sum(moved), sum(traded))
		FROM (SELECT user_id, item_id, quantity AS held, bought, 0 AS moved, 0 AS traded FROM inventory
		      UNION ALL
		      SELECT user_id, item_id, 0, 0, quantity, 0 FROM ledger WHERE quantity <> 0
		      UNION ALL
		      SELECT user_id, item_id, 0, 0, 0, ` + netUnitsSQL + ` FROM ` + salePartsOf("ledger") + ` part) goods
		GROUP BY user_id, item_id HAVING sum(held) <> sum(moved) OR sum(bought) <> sum(traded)`},

	{"stock", `
		SELECT 'item ' || to_json(item_id),
		       format('the ledger has %s sold, and the catalogue has %s', sum(traded),
		              CASE WHEN bool_or(listed) THEN concat(sum(sold), ' of a stock of ' || max(stock)) ELSE 'no such item' END)
		FROM (SELECT item_id, true AS listed, stock, 0 AS sold, 0 AS traded FROM catalogue
		      UNION ALL
		      SELECT item_id, false, NULL, sold, 0 FROM stock WHERE sold <> 0
		      UNION ALL
		      SELECT item_id, false, NULL, units, 0
		      FROM (SELECT unnest(item_ids) AS item_id, unnest(units) AS units FROM unfolded_sales) unfolded WHERE units <> 0
		      UNION ALL
		      SELECT item_id, false, NULL, 0, ` + netUnitsSQL + ` FROM ` + salePartsOf("ledger") + ` part) sales
		GROUP BY item_id HAVING sum(sold) <> sum(traded) OR sum(traded) > max(stock) OR NOT bool_or(listed)`},

	// Only operations of several entries, or with stored sales, can disagree with themselves.
	{"operation", `
		SELECT 'operation ' || id, format('it should have %s further entries, and has %s', sum(announced), sum(found))
		FROM (SELECT coalesce(operation_id, entry_id) AS id, coalesce(more_entries, 0) AS announced, (operation_id IS NOT NULL)::int AS found
		      FROM ledger WHERE more_entries IS NOT NULL OR operation_id IS NOT NULL) entries
		GROUP BY id HAVING sum(announced) <> sum(found)
		UNION ALL
		SELECT 'operation ' || id, format('its items come to %s %s, and its lines to %s', sum(sold), to_json(currency), sum(moved))
		FROM (SELECT entry_id AS id, currency, money AS sold, 0 AS moved FROM ` + salePartsOf("(SELECT * FROM ledger WHERE sales IS NOT NULL)") + ` part
		      UNION ALL
		      SELECT coalesce(operation_id, entry_id), currency, 0, abs(amount::numeric) FROM ledger
		      WHERE (sales IS NOT NULL OR operation_id IS NOT NULL) AND (kind = 'purchase' AND amount < 0 OR kind = 'refund' AND amount > 0)) money
		GROUP BY id, currency HAVING sum(sold) <> sum(moved)`},

	// A refund's line reverses a line of the purchase: the same user and asset, the
	// other way. Once the units have come back, nothing may be left.
	{"refund", `
		WITH refunded AS (
			SELECT entry_id AS purchase_id, bool_or(units > 0) AS is_whole
			FROM (SELECT refund_of AS entry_id, units FROM ` + salePartsOf("(SELECT * FROM ledger WHERE kind = 'refund')") + ` part) refund GROUP BY 1),
		entry AS (
			SELECT purchase_id, is_whole, user_id, currency, amount, item_id, quantity, CASE kind WHEN 'refund' THEN -1 ELSE 1 END AS direction
			FROM ledger JOIN refunded ON purchase_id = coalesce(refund_of, operation_id, entry_id) WHERE ` + isTradeSQL + `)
		SELECT 'purchase ' || purchase_id, 'its refunds do not reverse it: ' || string_agg(detail, '; ' ORDER BY detail)
		FROM (SELECT purchase_id, format('%s of %s moved for user %s, and %s moved back', bought, to_json(asset), to_json(user_id), reversed) AS detail
		      FROM (SELECT purchase_id, is_whole, user_id, asset,
		                   coalesce(sum(abs(change)) FILTER (WHERE direction = 1), 0) AS bought,
		                   coalesce(sum(abs(change)) FILTER (WHERE direction = -1), 0) AS reversed
		            FROM (SELECT purchase_id, is_whole, user_id, direction, true AS is_money, currency AS asset, amount::numeric AS change FROM entry
		                  UNION ALL
		                  SELECT purchase_id, is_whole, user_id, direction, false, item_id, quantity FROM entry) line
		            WHERE change <> 0 GROUP BY purchase_id, is_whole, user_id, is_money, asset, sign(change) * direction) totals
		      WHERE reversed > bought OR is_whole AND reversed < bought) wrong
		GROUP BY purchase_id`},

	// A reward has no key: its campaign's recipient row does that job.
	{"idempotency", `
		SELECT 'entry ' || entry_id,
		       format('%s idempotency keys lead to it, and %s', sum(keys),
		              CASE WHEN bool_or(posted) THEN sum(wanted) || ' should' ELSE 'it is not in the ledger' END)
		FROM (SELECT entry_id, true AS posted, (kind <> 'reward' AND operation_id IS NULL)::int AS wanted, 0 AS keys FROM ledger
		      UNION ALL
		      SELECT entry_id, false, 0, 1 FROM outcomes WHERE entry_id IS NOT NULL) pins
		GROUP BY entry_id HAVING sum(keys) <> sum(wanted)
		UNION ALL
		SELECT 'key ' || key_hash, 'its outcome must be one of an entry, a refusal and an answer'
		FROM outcomes WHERE num_nonnulls(entry_id, refused_at, answer) <> 1 OR (refused_at IS NOT NULL) <> (code <> '')`},
}

const (
	isTradeSQL = `kind IN ('purchase', 'refund')`
	// opensTradeSQL holds for one entry of each purchase and refund: the one with its id.
	opensTradeSQL = isTradeSQL + ` AND operation_id IS NULL`
	netUnitsSQL   = `CASE kind WHEN 'refund' THEN -units ELSE units END`
)

// salePartsOf has a row for each item and currency of the trades among some ledger
// entries. An item's first part has its units, and a trade is counted by the parts
// that open it and its items.
func salePartsOf(entries string) string {
	return `(
SELECT entry_id, kind, user_id, created_at, refund_of, item_id, currency,
       abs(quantity::numeric) AS units, abs(amount::numeric) AS money, true AS opens_item, true AS opens_trade
FROM ` + entries + ` plain WHERE ` + opensTradeSQL + ` AND sales IS NULL
UNION ALL
SELECT entry_id, kind, user_id, created_at, refund_of, (sale ->> 'item_id') COLLATE "C", coalesce(paid.currency, 'gold'),
       CASE coalesce(place, 1) WHEN 1 THEN (sale ->> 'quantity')::numeric ELSE 0 END, coalesce(paid.money, 0),
       coalesce(place, 1) = 1, coalesce(place, 1) = 1 AND position = 1
FROM ` + entries + ` stored CROSS JOIN jsonb_array_elements(sales) WITH ORDINALITY AS item (sale, position)
LEFT JOIN LATERAL (SELECT key COLLATE "C" AS currency, value::numeric AS money, row_number() OVER (ORDER BY key COLLATE "C") AS place
                   FROM jsonb_each_text(sale -> 'paid')) paid ON true
WHERE sales IS NOT NULL)`
}
