package audit

const goodsKindsSQL = `(VALUES ('currency', 'currencies'), ('item', 'items')) AS kinds (kind, field)`

// campaignChecks compare campaigns with their recipients, mail and rewards. All
// of these commit together, so nothing here is ever in transit.
var campaignChecks = []check{
	{"campaign_counters", `
		SELECT 'campaign ' || to_json(campaign_id),
		       format('it counts %s recipients, %s delivered, %s failed and %s waiting, and has %s listed, %s delivered and %s failed',
		              sum(recipients), sum(delivered), sum(failed), sum(waiting), sum(listed), sum(reached), sum(missed))
		FROM (SELECT campaign_id, recipients, 0 AS delivered, 0 AS failed, 0 AS waiting, 0 AS listed, 0 AS reached, 0 AS missed FROM campaign_terms
		      UNION ALL
		      SELECT campaign_id, 0, delivered, failed, waiting, 0, 0, 0 FROM campaign_lanes
		      UNION ALL
		      SELECT campaign_id, 0, 0, 0, 0, cardinality(users), 0, 0 FROM campaign_chunks WHERE round = 0
		      UNION ALL
		      SELECT campaign_id, 0, 0, 0, 0, 0, count(*) - count(failure_code), count(failure_code)
		      FROM campaign_deliveries GROUP BY campaign_id) counts
		GROUP BY campaign_id
		HAVING sum(recipients) <> sum(listed) OR sum(recipients) <> sum(delivered + failed + waiting)
		    OR sum(delivered) <> sum(reached) OR sum(failed) <> sum(missed)`},

	{"campaign_mail", `
		SELECT format('campaign %s, user %s', to_json(campaign_id), to_json(user_id)),
		       format('the user is listed %s times, is marked as delivered %s times and has %s mails', sum(listed), sum(reached), sum(mails))
		FROM (SELECT campaign_id, unnest(users) AS user_id, 1 AS listed, 0 AS reached, 0 AS mails FROM campaign_chunks WHERE round = 0
		      UNION ALL
		      SELECT campaign_id, user_id, 0, (failure_code IS NULL)::int, 0 FROM campaign_deliveries
		      UNION ALL
		      SELECT campaign_id, user_id, 0, 0, 1 FROM mailbox WHERE campaign_id IS NOT NULL) recipients
		GROUP BY campaign_id, user_id HAVING sum(listed) <> 1 OR sum(reached) <> sum(mails)`},

	{"campaign_reward", `
		WITH part AS (
			SELECT campaign_id, delivery, kind, key COLLATE "C" AS name, value::bigint AS amount, NULL::integer AS place
			FROM campaign_terms, ` + goodsKindsSQL + `, jsonb_each_text(reward -> field)
			UNION ALL
			SELECT campaign_id, delivery, kind, key, NULL, (row_number() OVER (PARTITION BY campaign_id ORDER BY kind, key COLLATE "C"))::integer
			FROM campaign_terms, ` + goodsKindsSQL + `, jsonb_object_keys(reward_columns -> field) AS key),
		listed AS (SELECT campaign_id, unnest(users) AS user_id, unnest(shares) AS share FROM campaign_chunks WHERE round = 0 AND shares IS NOT NULL)
		SELECT format('campaign %s, user %s', to_json(campaign_id), to_json(user_id)),
		       format('the user is due %s of the %s %s, and was paid %s', sum(due), kind, to_json(name), sum(paid))
		FROM (SELECT campaign_id, user_id, kind, name, coalesce(amount, split_part(listed.share, ' ', place)::bigint, 0) AS due, 0 AS paid
		      FROM campaign_deliveries JOIN part USING (campaign_id) LEFT JOIN listed USING (campaign_id, user_id)
		      WHERE failure_code IS NULL AND (delivery = 'grant' OR claimed_at IS NOT NULL)
		      UNION ALL
		      SELECT campaign_id, user_id, 'currency', currency, 0, amount FROM ledger WHERE kind = 'reward' AND amount <> 0
		      UNION ALL
		      SELECT campaign_id, user_id, 'item', item_id, 0, quantity FROM ledger WHERE kind = 'reward' AND quantity <> 0) rewards
		GROUP BY campaign_id, user_id, kind, name HAVING sum(due) <> sum(paid)`},

	{"campaign_claim", `
		SELECT format('campaign %s, user %s', to_json(campaign_id), to_json(user_id)),
		       format('the reward was claimed at %s, when it could not be', claimed_at)
		FROM campaign_deliveries JOIN campaign_terms USING (campaign_id)
		WHERE claimed_at IS NOT NULL AND (delivery <> 'claim' OR failure_code IS NOT NULL OR claimed_at >= expires_at)`},

	{"campaign_claim_count", `
		SELECT 'campaign ' || to_json(campaign_id), format('it counts %s claims, and has %s', sum(counted), sum(claimed))
		FROM (SELECT campaign_id, claims AS counted, 0 AS claimed FROM campaign_claim_counts
		      UNION ALL
		      SELECT campaign_id, 0, count(claimed_at) FROM campaign_deliveries GROUP BY campaign_id) claims
		GROUP BY campaign_id HAVING sum(counted) <> sum(claimed) AND count(counted) = count(*)`},

	{"mail_unread_count", `
		SELECT 'user ' || to_json(user_id), format('the mailbox counts %s filed mails as unread, and has %s', sum(counted), sum(unread))
		FROM (SELECT user_id, unread AS counted, 0 AS unread FROM mailbox_counts
		      UNION ALL
		      SELECT user_id, 0, 1 FROM mailbox_filed WHERE read_at IS NULL AND NOT deleted) mails
		GROUP BY user_id HAVING sum(counted) <> sum(unread)`},
}
