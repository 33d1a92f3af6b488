package effects

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/purchased/purchased/internal/feed"
	"github.com/purchased/purchased/purchase"
)

const (
	// Each pruning leaves a row, so a quiet shop should not prune for every purchase.
	pruneInterval = time.Minute
	pruneBatch    = 10_000
)

// The markers go in the statement that writes what stands in for them. A gap or
// a parked message would let its event past that, so its marker stays.
const pruneSQL = `
WITH moved AS (UPDATE effect_progress SET pruned_position = $3 WHERE effect = $1 AND pruned_position = $2 RETURNING effect),
pruned AS (
    DELETE FROM outbox_handled WHERE ctid = ANY(ARRAY(
        SELECT marker FROM moved, unnest($4::uuid[], $5::uuid[]) AS span (first, last),
        LATERAL (SELECT ctid AS marker, event_id FROM outbox_handled WHERE consumer = $1 AND event_id BETWEEN first::text AND last::text OFFSET 0) markers
        WHERE event_id NOT IN (SELECT entry_id::text FROM effect_gaps WHERE effect = $1)
          AND event_id NOT IN (SELECT event_id FROM outbox_parked WHERE consumer = $1)))
    RETURNING handled_at)
INSERT INTO effect_pruned (effect, through, applied_by) SELECT $1, $6, max(handled_at) FROM pruned HAVING count(*) > 0
ON CONFLICT DO NOTHING`

// prune deletes the markers of commits that have been checked and are older than
// the retention. They would otherwise be a third of the database.
func (r *Reconciler) prune(ctx context.Context) (more bool, err error) {
	var from feed.Cursor
	var checked feed.Position
	var now time.Time
	err = r.pool.QueryRow(ctx, `
		SELECT pruned_position, (SELECT last_entry FROM feed WHERE position = pruned_position), position, now()
		FROM effect_progress WHERE effect = $1`, r.effect.Name).Scan(&from.Position, &from.Entry, &checked, &now)
	if err != nil {
		return false, err
	}
	spans, err := feed.Spans(ctx, r.pool, from, pruneBatch)
	end := slices.IndexFunc(spans, func(span feed.Span) bool {
		return span.Position > checked || now.Sub(span.Last.Time()) < r.retention
	})
	if end >= 0 {
		spans = spans[:end]
	}
	if err != nil || len(spans) == 0 {
		return false, err
	}
	firsts, lasts := bounds(spans)
	through := slices.MaxFunc(lasts, func(a, b purchase.EntryID) int { return bytes.Compare(a[:], b[:]) })
	_, err = r.pool.Exec(ctx, pruneSQL, r.effect.Name, from.Position, spans[len(spans)-1].Position, firsts, lasts, through)
	return end < 0, err
}
