package outbox

import (
	"context"
	"time"

	"github.com/purchased/purchased/txretry"
)

// fenceSQL keeps a dispatcher whose lease ran out from changing anything.
const fenceSQL = `lease_id = $1 AND lease_until > now()`

// recordDoneSQL follows a WITH query named done.
const recordDoneSQL = `
INSERT INTO outbox_finished (status, attempts, type, appended_at, event_ids)
SELECT outcome, attempts, type, appended_at, array_agg(event_id) FROM done
GROUP BY outcome, attempts, type, appended_at, left(event_id, -2)`

const finishSQL = `
WITH done AS (
    DELETE FROM outbox_events WHERE seq = ANY($2) AND ` + fenceSQL + `
    RETURNING 'PUBLISHED'::outbox_status AS outcome, attempts + 1 AS attempts, type, appended_at, event_id)` + recordDoneSQL

const releaseSQL = `
UPDATE outbox_events SET status = 'PENDING', due_at = now() + $3, lease_id = NULL, lease_until = NULL
WHERE seq = ANY($2) AND ` + fenceSQL

const failSQL = `
UPDATE outbox_events
SET status = CASE WHEN $3 THEN 'DEAD' ELSE 'FAILED' END::outbox_status,
    due_at = CASE WHEN NOT $3 THEN now() + $4 END, dead_at = CASE WHEN $3 THEN now() END,
    attempts = attempts + 1, last_error = $5, lease_id = NULL, lease_until = NULL
WHERE seq = $2 AND ` + fenceSQL

// wakeSQL makes the next run of each aggregate due. It must be a statement of
// its own, after the delete, to see rows that were set aside in the meantime.
const wakeSQL = `
UPDATE outbox_events SET due_at = now()
WHERE seq = ANY(ARRAY(
    SELECT next.seq FROM unnest($1::text[]) AS woken (aggregate),
    LATERAL (SELECT seq FROM outbox_events
             WHERE due_at IS NULL AND dead_at IS NULL AND aggregate >= woken.aggregate AND aggregate <= woken.aggregate
             ORDER BY aggregate, seq LIMIT $2) next))`

// Released events rest, so that a broker that keeps refusing some of them gets
// no busy loop and the others go first.
const releaseRest = time.Second

// A settlement is what became of a claim.
type settlement struct {
	leaseID   int64
	published []int64
	advanced  []string // aggregates that lost their head
	released  []int64  // not published, through no fault of their own
	faults    []fault
}

type fault struct {
	seq     int64
	dead    bool
	retryIn time.Duration
	cause   string
}

// write records the settlement, and reports whether it woke any event.
func (s *settlement) write(ctx context.Context, tx *txretry.Tx) (woke bool, err error) {
	tx.Queue(steadyPlansSQL)
	tx.Queue(relaxedCommitSQL)
	tx.Queue(finishSQL, s.leaseID, s.published)
	if len(s.released) > 0 {
		tx.Queue(releaseSQL, s.leaseID, s.released, releaseRest)
	}
	for _, f := range s.faults {
		tx.Queue(failSQL, s.leaseID, f.seq, f.dead, f.retryIn, f.cause)
	}
	tag, err := tx.Exec(ctx, wakeSQL, s.advanced, maxRun)
	return tag.RowsAffected() > 0, err
}
