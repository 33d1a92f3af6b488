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

const lockDueSQL = `
SELECT seq, due_at, coalesce(aggregate, ''), seqs, aggregates FROM outbox_events
WHERE queued = $3 AND due_at >= $1 AND due_at <= now() AND (lease_until IS NULL OR lease_until <= now())
ORDER BY due_at, seq LIMIT $2
FOR NO KEY UPDATE SKIP LOCKED`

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
	packs   []pack        // those of the events that have no rows of their own
	rows    int           // examined, leased or not
	full    bool          // more may be due
	lastDue time.Time
}

// claimDue leases the runs that head their aggregates, and sets the other due
// rows aside so that no later claim pays for them again. From the zero time it
// sweeps the whole outbox.
func (s *stage) claimDue(ctx context.Context, tx *txretry.Tx, from time.Time, rowLimit int) (claim, error) {
	tx.Queue(steadyPlansSQL)
	tx.Queue(relaxedCommitSQL)
	if from.IsZero() {
		tx.Queue(shortenWaitsSQL, s.queued, releaseRest, s.config.MaxBackoff, s.config.Lease)
	}
	var (
		claimed    = claim{leaseID: rand.Int64()}
		due        []dueEvent
		packs      []pack
		row        dueEvent
		last       int64
		dueAt      time.Time
		members    []int64
		aggregates []string
	)
	rows, _ := tx.Query(ctx, lockDueSQL, from, rowLimit, s.queued)
	_, err := pgx.ForEachRow(rows, []any{&row.seq, &dueAt, &row.aggregate, &members, &aggregates}, func() error {
		if len(due) >= s.config.BatchSize {
			return nil
		}
		claimed.rows, claimed.lastDue, last = claimed.rows+1, dueAt, max(last, row.seq)
		if members == nil {
			due = append(due, row)
			return nil
		}
		packs = append(packs, pack{row.seq, members})
		for i, seq := range members {
			due = append(due, dueEvent{seq: seq, aggregate: aggregates[i]})
		}
		return nil
	})
	if err != nil || len(due) == 0 {
		return claim{}, err
	}
	claimed.full = claimed.rows == rowLimit || len(due) >= s.config.BatchSize
	line, err := s.lineUp(ctx, tx, due, packs, last)
	if err != nil {
		return claim{}, err
	}
	free, blocked, blockers := gate(line.due, s.longestRun)
	whole, broken, loose := splitPacks(packs, free)
	claimed.behind, claimed.packs = line.behind, whole
	if len(broken) > 0 {
		tx.Queue(unpackSQL, nil, broken)
	}
	if len(blocked) > 0 {
		tx.Queue(setAsideSQL, blocked, rowsOf(blockers, line.packOf, whole), s.queued)
	}
	claimed.events = make([]leasedEvent, 0, len(free))
	if len(loose) > 0 {
		claimed.events, err = appendLeased(ctx, tx, claimed.events, leaseSQL, loose, claimed.leaseID, s.config.Lease, MaxDataBytes)
	}
	if err == nil && len(whole) > 0 {
		claimed.events, err = appendLeased(ctx, tx, claimed.events, leasePacksSQL, seqsOf(whole), claimed.leaseID, s.config.Lease)
	}
	slices.SortFunc(claimed.events, func(a, b leasedEvent) int { return cmp.Compare(a.seq, b.seq) })
	return claimed, err
}

func appendLeased(ctx context.Context, tx *txretry.Tx, events []leasedEvent, sql string, args ...any) ([]leasedEvent, error) {
	var e leasedEvent
	rows, _ := tx.Query(ctx, sql, args...)
	_, err := pgx.ForEachRow(rows, []any{&e.seq, &e.attempts, &e.ID, &e.Type, &e.Aggregate, &e.Time, &e.TraceParent, &e.Data}, func() error {
		events = append(events, e)
		return nil
	})
	return events, err
}

// rowsOf returns the row that each event is in: its pack's, or its own.
func rowsOf(events []int64, packOf map[int64]int64, packs []pack) []int64 {
	for _, p := range packs {
		for _, member := range p.members {
			packOf[member] = p.seq
		}
	}
	rows := make([]int64, len(events))
	for i, seq := range events {
		rows[i] = cmp.Or(packOf[seq], seq)
	}
	return rows
}
