package effects

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// prunedSQL holds for the operation named id if its marker for effect $1 may have
// been deleted, because the effect was made.
const prunedSQL = `
id <= (SELECT through FROM effect_pruned WHERE effect = $1 ORDER BY through DESC LIMIT 1)
AND (SELECT true FROM effect_gaps WHERE effect = $1 AND entry_id = id) IS NULL`

// A parked e-mail has given its marker back, so that a redrive can send it.
const screenSQL = `
SELECT id, true FROM (SELECT unnest($2::uuid[]) EXCEPT SELECT entry_id FROM ledger WHERE entry_id = ANY($2)) unknown (id)
UNION ALL
SELECT id, false FROM unnest($2::uuid[]) AS asked (id)
WHERE CASE WHEN ` + prunedSQL + `
           THEN (SELECT true FROM outbox_parked WHERE event_id = asked.id::text AND consumer || '' = $1 LIMIT 1) IS NULL END`

// screen admits only events of operations in this ledger, and stands in for the markers that were pruned.
func (e Effect) screen(ctx context.Context, tx *txretry.Tx, events []outbox.Event) ([]outbox.Verdict, error) {
	verdicts := make([]outbox.Verdict, len(events))
	ids, places := make([][16]byte, 0, len(events)), make(map[purchase.EntryID]int, len(events))
	for i, event := range events {
		if !slices.Contains(e.Types, event.Type) {
			verdicts[i] = outbox.Ignored // from a binding of an earlier release
			continue
		}
		id, isID := purchase.ParseEntryID(event.ID)
		if !isID {
			return nil, fmt.Errorf("%s event %q: its id is not that of an operation", event.Type, event.ID)
		}
		ids, places[id] = append(ids, id), i
	}
	var id purchase.EntryID
	var foreign bool
	rows, _ := tx.Query(ctx, screenSQL, e.Name, ids)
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
