package effects

import (
	"context"
	"sync"

	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

// About as many events as a consumer takes from its queue at once.
const reviewBatch = 1000

const openGapsSQL = `
SELECT 0, entry_id, user_id, now() - created_at
FROM (SELECT entry_id AS id FROM effect_gaps
      WHERE effect = $1 AND NOT skipped AND entry_id > coalesce($2::uuid, '00000000-0000-0000-0000-000000000000') ORDER BY entry_id LIMIT $3) gap,
LATERAL (SELECT * FROM ledger WHERE entry_id = gap.id OFFSET 0) entry
ORDER BY entry_id`

// A skipped gap stays for good, so that the audit does not take the effect for made.
const closeGapsSQL = `
WITH filled AS (DELETE FROM effect_gaps WHERE effect = $1 AND entry_id = ANY($2))
UPDATE effect_gaps SET skipped = true WHERE effect = $1 AND entry_id = ANY($3)`

// review looks at a page of gaps: it repairs those whose events are lost, and
// closes those that have had their effect or were skipped.
func (r *Reconciler) review(ctx context.Context) (more bool, err error) {
	if r.effect.Outside() {
		if _, err := r.pool.Exec(ctx, `UPDATE effect_progress SET seen_on_at = now() WHERE effect = $1`, r.effect.Name); err != nil {
			return false, err
		}
	}
	gaps, err := r.locate(ctx, openGapsSQL, r.effect.Name, r.reviewAfter, reviewBatch)
	if err != nil {
		return false, err
	}
	r.reviewsLag = 0
	var filled, skipped, lost []purchase.EntryID
	mayRepair := sync.OnceValue(func() bool { return r.repairer.queueIsEmpty(ctx) })
	for _, gap := range gaps {
		switch gap.place {
		case outbox.Applied:
			filled = append(filled, gap.id)
		case outbox.Abandoned:
			skipped = append(skipped, gap.id)
		case outbox.WithBroker:
			if mayRepair() {
				lost = append(lost, gap.id)
			} else {
				r.reviewsLag = max(r.reviewsLag, gap.age)
			}
		default:
		}
	}
	if len(lost) > 0 {
		if err := r.repairer.repair(ctx, lost); err != nil {
			return false, err
		}
	}
	if len(filled)+len(skipped) > 0 {
		if _, err := r.pool.Exec(ctx, closeGapsSQL, r.effect.Name, filled, skipped); err != nil {
			return false, err
		}
	}
	if len(gaps) < reviewBatch {
		r.reviewAfter = purchase.EntryID{}
		return false, nil
	}
	// Many gaps behind a dead letter get a page in each round, and hold nothing up.
	r.reviewAfter = gaps[len(gaps)-1].id
	return len(filled)+len(skipped)+len(lost) > 0, nil
}
