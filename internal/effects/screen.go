package effects

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

const highestPrunedSQL = `(SELECT through FROM effect_pruned WHERE effect = $1 ORDER BY through DESC LIMIT 1)`

// prunedSQL holds for the operation named id if its marker for effect $1 may have
// been deleted, because the effect was made.
const prunedSQL = `
coalesce(id <= ` + highestPrunedSQL + `, false)
AND (SELECT true FROM effect_gaps WHERE effect = $1 AND entry_id = id) IS NULL`

// The ledger is asked once for each run of consecutive ids, and by id only if it has too few.
// Two kinds of event only look pruned. One that committed late, or after the clock stepped
// back, has a low id in a later commit. A parked e-mail has given its marker back, so that
// a redrive can send it.
const screenSQL = `
WITH later AS MATERIALIZED (
    SELECT * FROM (SELECT first_entry, last_entry FROM ledger_commits UNION ALL
                   SELECT first_entry, last_entry FROM feed WHERE position > coalesce((SELECT pruned_position FROM effect_progress WHERE effect = $1), 0)) unpruned
    WHERE first_entry <= ` + highestPrunedSQL + ` AND last_entry >= (SELECT first FROM unnest($3::uuid[]) AS first ORDER BY 1 LIMIT 1))
SELECT id, true
FROM (SELECT * FROM unnest($3::uuid[], $4::uuid[], $5::bigint[]) AS run (first, last, length)
      WHERE (SELECT count(*) FROM ledger WHERE entry_id BETWEEN first AND last) < length OFFSET 0) short,
LATERAL (SELECT id FROM unnest($2::uuid[]) AS id WHERE id BETWEEN first AND last
         EXCEPT SELECT entry_id FROM ledger WHERE entry_id BETWEEN first AND last) unknown
UNION ALL
SELECT id, false FROM unnest($2::uuid[]) AS asked (id)
WHERE CASE WHEN ` + prunedSQL + `
           THEN NOT EXISTS (SELECT FROM later WHERE id BETWEEN first_entry AND last_entry)
            AND (SELECT true FROM outbox_parked WHERE event_id = asked.id::text AND consumer || '' = $1 LIMIT 1) IS NULL END`

// screen admits only events of operations in this ledger, and stands in for the markers that were pruned.
func (e Effect) screen(ctx context.Context, tx *txretry.Tx, events []outbox.Event) ([]outbox.Verdict, error) {
	verdicts := make([]outbox.Verdict, len(events))
	ids, places := make(pgtype.FlatArray[pgtype.UUID], 0, len(events)), make(map[purchase.EntryID]int, len(events))
	var firsts, lasts []purchase.EntryID
	var lengths []int64
	for i, event := range events {
		if !slices.Contains(e.Types, event.Type) {
			verdicts[i] = outbox.Ignored // from a binding of an earlier release
			continue
		}
		id, isID := purchase.ParseEntryID(event.ID)
		if !isID {
			return nil, fmt.Errorf("%s event %q: its id is not that of an operation", event.Type, event.ID)
		}
		ids, places[id] = append(ids, pgtype.UUID{Bytes: id, Valid: true}), i
		if run := len(lasts) - 1; run >= 0 && lasts[run].Plus(1) == id {
			lasts[run], lengths[run] = id, lengths[run]+1
		} else {
			firsts, lasts, lengths = append(firsts, id), append(lasts, id), append(lengths, 1)
		}
	}
	var id purchase.EntryID
	var foreign bool
	rows, _ := tx.Query(ctx, screenSQL, e.Name, ids, firsts, lasts, lengths)
	_, err := pgx.ForEachRow(rows, []any{&id, &foreign}, func() error {
		if verdict := &verdicts[places[id]]; foreign {
			*verdict = outbox.Foreign
		} else if *verdict == outbox.Admitted {
			*verdict = outbox.Duplicate
		}
		return nil
	})
	return verdicts, err
}
