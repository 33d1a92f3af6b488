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
		      SELECT user_id, item_id, 0, 0, quantity, CASE WHEN ` + isTradeSQL + ` THEN quantity ELSE 0 END
		      FROM ledger WHERE quantity <> 0) goods
		GROUP BY user_id, item_id HAVING sum(held) <> sum(moved) OR sum(bought) <> sum(traded)`},

	{"stock", `
		SELECT 'item ' || to_json(item_id),
		       format('the ledger has %s sold, and the catalogue has %s', sum(traded),
		              CASE WHEN bool_or(listed) THEN concat(sum(sold), ' of a stock of ' || max(stock)) ELSE 'no such item' END)
		FROM (SELECT item_id, true AS listed, stock, sold, 0 AS traded FROM items
		      UNION ALL
		      SELECT unnest(item_ids), false, NULL, unnest(units), 0 FROM unfolded_sales
		      UNION ALL
		      SELECT item_id, false, NULL, 0, quantity FROM ledger WHERE ` + isTradeSQL + `) sales
		GROUP BY item_id HAVING sum(sold) <> sum(traded) OR sum(traded) > max(stock) OR NOT bool_or(listed)`},

	{"refund", `
		SELECT 'refund ' || refund.entry_id,
		       CASE WHEN paid.entry_id IS NULL THEN format('it refunds %L, which is no purchase', refund.refund_of)
		            ELSE format('it is not the exact reverse of purchase %s', paid.entry_id) END
		FROM ledger refund LEFT JOIN ledger paid ON paid.entry_id = refund.refund_of AND paid.kind = 'purchase'
		WHERE refund.kind = 'refund'
		  AND (refund.user_id, refund.item_id, refund.currency, -refund.amount::numeric, -refund.quantity::numeric)
		      IS DISTINCT FROM (paid.user_id, paid.item_id, paid.currency, paid.amount, paid.quantity)`},

	// A reward has no key: its campaign's recipient row does that job.
	{"idempotency", `
		SELECT 'entry ' || entry_id,
		       format('%s idempotency keys lead to it, and %s', sum(keys),
		              CASE WHEN bool_or(posted) THEN sum(wanted) || ' should' ELSE 'it is not in the ledger' END)
		FROM (SELECT entry_id, true AS posted, (kind <> 'reward')::int AS wanted, 0 AS keys FROM ledger
		      UNION ALL
		      SELECT entry_id, false, 0, 1 FROM outcomes WHERE entry_id IS NOT NULL) pins
		GROUP BY entry_id HAVING sum(keys) <> sum(wanted)
		UNION ALL
		SELECT 'key ' || key_hash, 'its outcome must be either an entry or a refusal'
		FROM outcomes WHERE (entry_id IS NULL) <> (code <> '') OR (entry_id IS NULL) <> (refused_at IS NOT NULL)`},
}

const isTradeSQL = `kind IN ('purchase', 'refund')`
