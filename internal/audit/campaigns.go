package audit

// campaignChecks compare campaigns with their recipients, mail and rewards. All
// of these commit together, so nothing here is ever in transit.
var campaignChecks = []check{
	{"campaign_counters", `
		SELECT 'campaign ' || to_json(campaign_id),
		       format('it counts %s recipients, %s delivered, %s failed and %s waiting, and has %s listed, %s delivered and %s failed',
		              sum(recipients), sum(delivered), sum(failed), sum(waiting), sum(listed), sum(reached), sum(missed))
		FROM (SELECT campaign_id, recipients, 0 AS delivered, 0 AS failed, 0 AS waiting, 0 AS listed, 0 AS reached, 0 AS missed FROM campaigns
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
			SELECT campaign_id, delivery, 'currency' AS kind, key COLLATE "C" AS name, value::bigint AS amount
			FROM campaigns, jsonb_each_text(reward -> 'currencies')
			UNION ALL
			SELECT campaign_id, delivery, 'item', key, value::bigint FROM campaigns, jsonb_each_text(reward -> 'items'))
		SELECT format('campaign %s, user %s', to_json(campaign_id), to_json(user_id)),
		       format('the user is due %s of the %s %s, and was paid %s', sum(due), kind, to_json(name), sum(paid))
		FROM (SELECT campaign_id, user_id, kind, name, amount AS due, 0 AS paid
		      FROM campaign_deliveries JOIN part USING (campaign_id)
		      WHERE failure_code IS NULL AND (delivery = 'grant' OR claimed_at IS NOT NULL)
		      UNION ALL
		      SELECT campaign_id, user_id, 'currency', currency, 0, amount FROM ledger WHERE kind = 'reward' AND amount <> 0
		      UNION ALL
		      SELECT campaign_id, user_id, 'item', item_id, 0, quantity FROM ledger WHERE kind = 'reward' AND quantity <> 0) rewards
		GROUP BY campaign_id, user_id, kind, name HAVING sum(due) <> sum(paid)`},

	{"campaign_claim", `
		SELECT format('campaign %s, user %s', to_json(campaign_id), to_json(user_id)),
		       format('the reward was claimed at %s, when it could not be', claimed_at)
		FROM campaign_deliveries JOIN campaigns USING (campaign_id)
		WHERE claimed_at IS NOT NULL AND (delivery <> 'claim' OR failure_code IS NOT NULL OR claimed_at >= expires_at)`},
}
