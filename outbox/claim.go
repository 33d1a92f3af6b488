package outbox

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/txretry"
)

// Where each event waits for the confirm of the one before, a batch waits for its
// longest run. This keeps one busy aggregate from stalling others.
const maxRun = 16

// A lost claim or settlement only repeats a publication, so neither waits for the
// disk. A synchronous standby is waited for: the primary shows a commit whose own
// wait was cut short, and a promotion would lose it after its event had gone out.
const relaxedCommitSQL = `SELECT set_config('synchronous_commit', 'off', true) WHERE current_setting('synchronous_standby_names') = ''`

// The row comparison, in place of aggregate = due.aggregate, leaves the planner
// no way to the predecessor but one step back in outbox_events_order.
const lockDueSQL = `
SELECT due.seq, due.due_at, coalesce(due.aggregate, ''), coalesce(previous.seq, 0), coalesce(previous.queued AND NOT $3, false)
FROM (SELECT seq, due_at, aggregate FROM outbox_events
      WHERE queued = $3 AND due_at >= $1 AND due_at <= now() AND (lease_until IS NULL OR lease_until <= now())
      ORDER BY due_at, seq LIMIT $2
      FOR NO KEY UPDATE SKIP LOCKED) due
LEFT JOIN LATERAL (SELECT seq, queued FROM outbox_events earlier
                   WHERE earlier.aggregate >= due.aggregate AND (earlier.aggregate, earlier.seq) < (due.aggregate, due.seq)
                   ORDER BY earlier.aggregate DESC, earlier.seq DESC LIMIT 1) previous ON true`

// A wait that is longer than any that a dispatcher sets means that the
// database's clock has stepped back.
const shortenWaitsSQL = `
UPDATE outbox_events SET due_at = now(), lease_until = CASE WHEN lease_until IS NOT NULL THEN least(lease_until, now() + $4) END
WHERE seq = ANY(ARRAY(
    SELECT seq FROM outbox_events
    WHERE queued = $1 AND due_at > clock_timestamp() + $2 AND due_at > now() + $2 AND (status <> 'FAILED' OR due_at > clock_timestamp() + $3)
    ORDER BY due_at LIMIT 20000 FOR NO KEY UPDATE SKIP LOCKED))`

// One byte past the limit is enough for an oversized row to fail on its own.
const leaseSQL = `
UPDATE outbox_events SET status = 'IN_FLIGHT', lease_id = $2, lease_until = now() + $3
WHERE seq = ANY($1)
RETURNING seq, attempts, event_id, type, coalesce(aggregate, ''), occurred_at, traceparent, left(data, $4 + 1)`

// A row is set aside only under a lock that keeps its predecessor from being
// deleted or queued. Whoever does that later therefore sees the row, and wakes it.
const setAsideSQL = `
UPDATE outbox_events SET status = 'PENDING', due_at = NULL, lease_id = NULL, lease_until = NULL
WHERE seq = ANY(ARRAY(
    SELECT blocked.seq FROM unnest($1::bigint[], $2::bigint[]) AS blocked (seq, predecessor),
    LATERAL (SELECT FROM outbox_events WHERE seq = blocked.predecessor AND (NOT queued OR $3) FOR KEY SHARE SKIP LOCKED) held))`

type dueRow struct {
	seq         int64
	dueAt       time.Time
	aggregate   string
	predecessor int64 // the aggregate's latest unfinished event before this one, or 0
	// behind says that the predecessor has reached the queues, and only subscribers still lack it.
	behind bool
}

type leasedEvent struct {
	Event
	seq      int64
	attempts int
	message  Message // once it has been encoded
}

// A claim is a batch of events under one lease.
type claim struct {
	leaseID int64
	started time.Time // before the lease did
	// behind holds the aggregates that have earlier events waiting for subscribers.
	behind  map[string]bool
	events  []leasedEvent // in sequence order
	looked  int           // due rows examined, leased or not
	lastDue time.Time
}

// claimDue leases the runs that head their aggregates, and sets the other due
// rows aside so that no later claim pays for them again.
// From the zero time it sweeps the whole outbox.
func (s *stage) claimDue(ctx context.Context, tx *txretry.Tx, from time.Time) (claim, error) {
	tx.Queue(steadyPlansSQL)
	tx.Queue(relaxedCommitSQL)
	if from.IsZero() {
		tx.Queue(shortenWaitsSQL, s.queued, releaseRest, s.config.MaxBackoff, s.config.Lease)
	}
	rows, _ := tx.Query(ctx, lockDueSQL, from, s.config.BatchSize, s.queued)
	var row dueRow
	var due []dueRow
	behind := map[string]bool{}
	_, err := pgx.ForEachRow(rows, []any{&row.seq, &row.dueAt, &row.aggregate, &row.predecessor, &row.behind}, func() error {
		if row.behind {
			row.predecessor, behind[row.aggregate] = 0, true
		}
		due = append(due, row)
		return nil
	})
	if err != nil || len(due) == 0 {
		return claim{}, err
	}
	claimed := claim{leaseID: rand.Int64(), behind: behind, looked: len(due), lastDue: row.dueAt}

	free, blocked, blockers := gate(due, s.longestRun)
	if len(blocked) > 0 {
		tx.Queue(setAsideSQL, blocked, blockers, s.queued)
	}
	rows, _ = tx.Query(ctx, leaseSQL, free, claimed.leaseID, s.config.Lease, MaxDataBytes)
	var e leasedEvent
	claimed.events = make([]leasedEvent, 0, len(free))
	_, err = pgx.ForEachRow(rows, []any{&e.seq, &e.attempts, &e.ID, &e.Type, &e.Aggregate, &e.Time, &e.TraceParent, &e.Data}, func() error {
		claimed.events = append(claimed.events, e)
		return nil
	})
	slices.SortFunc(claimed.events, func(a, b leasedEvent) int { return cmp.Compare(a.seq, b.seq) })
	return claimed, err
}

// gate frees a row if it heads its aggregate, or directly follows a freed row.
// blockers[i] is the predecessor of blocked[i].
func gate(due []dueRow, longestRun int) (free, blocked, blockers []int64) {
	type run struct {
		last   int64
		length int
	}
	runs := make(map[string]run, len(due))
	slices.SortFunc(due, func(a, b dueRow) int { return cmp.Compare(a.seq, b.seq) })
	for _, row := range due {
		current := runs[row.aggregate]
		switch {
		case row.aggregate == "":
			free = append(free, row.seq)
		case row.predecessor == current.last && current.length < longestRun:
			free = append(free, row.seq)
			runs[row.aggregate] = run{last: row.seq, length: current.length + 1}
		default:
			blocked, blockers = append(blocked, row.seq), append(blockers, row.predecessor)
		}
	}
	return free, blocked, blockers
}
