package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/purchased/purchased/internal/storable"
	"github.com/purchased/purchased/outbox/internal/waves"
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

// FOR UPDATE conflicts with the lock under which a follower is set aside, as a delete does.
const queueSQL = `
UPDATE outbox_events SET queued = true, attempts = 0, last_error = NULL
WHERE seq = ANY(ARRAY(SELECT seq FROM outbox_events WHERE seq = ANY($2) AND ` + fenceSQL + ` FOR UPDATE))`

const releaseSQL = `
UPDATE outbox_events
SET status = 'PENDING', due_at = now() + $3, last_error = coalesce(nullif($4, ''), last_error), lease_id = NULL, lease_until = NULL
WHERE seq = ANY($2) AND ` + fenceSQL

const failSQL = `
UPDATE outbox_events
SET status = CASE WHEN $3 THEN 'DEAD' ELSE 'FAILED' END::outbox_status,
    due_at = CASE WHEN NOT $3 THEN now() + $4 END, dead_at = CASE WHEN $3 THEN now() END,
    attempts = attempts + 1, last_error = $5, lease_id = NULL, lease_until = NULL
WHERE seq = $2 AND ` + fenceSQL

// wakeSQL makes the run after each of these events due. It must be a statement of
// its own, after the delete, to see rows that were set aside in the meantime.
const wakeSQL = `
UPDATE outbox_events SET due_at = now()
WHERE seq = ANY(ARRAY(
    SELECT next.seq FROM unnest($1::text[], $2::bigint[]) AS gone (aggregate, seq),
    LATERAL (SELECT seq FROM outbox_events
             WHERE due_at IS NULL AND dead_at IS NULL AND (aggregate, seq) > (gone.aggregate, gone.seq) AND aggregate <= gone.aggregate
             ORDER BY aggregate, seq LIMIT $3) next
    WHERE (SELECT true FROM outbox_events WHERE due_at IS NULL AND dead_at IS NULL ORDER BY aggregate, seq LIMIT 1)))`

// Released events rest, so that a broker that keeps refusing some of them gets
// no busy loop and the others go first.
const releaseRest = time.Second

// A release ends a lease, through no fault of the event.
type release struct {
	rest time.Duration
	// refusal is kept with the event, to say why it waits.
	refusal string
}

// A settlement is what became of a claim.
type settlement struct {
	leaseID    int64
	longestRun int
	packs      []pack
	published  []int64
	queued     []int64 // they now wait for subscribers only, under the same lease unless it is released too
	released   map[release][]int64
	faults     []fault
	// advanced holds, for each aggregate, the last event that is out of the way.
	advanced     map[string]int64
	publications []Publication
}

type fault struct {
	seq     int64
	dead    bool
	retryIn time.Duration
	cause   string
}

func (s *stage) newSettlement(claimed claim) *settlement {
	return &settlement{
		leaseID: claimed.leaseID, longestRun: s.longestRun, packs: claimed.packs, released: map[release][]int64{},
		advanced: make(map[string]int64, len(claimed.events)), publications: make([]Publication, 0, len(claimed.events)),
	}
}

func (s *settlement) advance(event *leasedEvent) {
	if event.Aggregate != "" {
		s.advanced[event.Aggregate] = max(s.advanced[event.Aggregate], event.seq)
	}
}

func (s *settlement) queue(event *leasedEvent) {
	s.queued = append(s.queued, event.seq)
	s.advance(event)
}

func (s *settlement) release(event *leasedEvent, how release) {
	s.released[how] = append(s.released[how], event.seq)
}

// record notes the result of an event's last step.
func (s *settlement) record(config *DispatcherConfig, event *leasedEvent, started time.Time, err error) {
	status := Pending
	switch {
	case err == nil:
		status, s.published = Published, append(s.published, event.seq)
		s.advance(event)
	case errors.Is(err, waves.ErrHeldBack):
		s.release(event, release{rest: releaseRest})
		return
	case errors.Is(err, ErrRejected):
		dead := event.attempts+1 >= config.MaxAttempts
		s.faults = append(s.faults, fault{
			seq: event.seq, dead: dead, cause: storable.Text(err.Error()),
			retryIn: fullJitter(config.FirstBackoff, config.MaxBackoff, event.attempts),
		})
		if status = Failed; dead {
			status = Dead
		}
	case errors.Is(err, ErrRefused):
		s.release(event, release{rest: releaseRest, refusal: storable.Text(err.Error())})
	default:
		s.release(event, release{rest: releaseRest})
	}
	s.publications = append(s.publications, Publication{Event: event.Event, Started: started, Status: status, Err: err})
}

// write records the settlement, and reports whether it woke any event.
func (s *settlement) write(ctx context.Context, tx *txretry.Tx) (woke bool, err error) {
	tx.Queue(steadyPlansSQL)
	tx.Queue(relaxedCommitSQL)
	whole, broken, loose := splitPacks(s.packs, s.published)
	if len(broken) > 0 {
		tx.Queue(unpackSQL, s.leaseID, broken)
	}
	if len(whole) > 0 {
		tx.Queue(finishPacksSQL, s.leaseID, seqsOf(whole))
	}
	if len(loose) > 0 {
		tx.Queue(finishSQL, s.leaseID, loose)
	}
	if len(s.queued) > 0 {
		tx.Queue(queueSQL, s.leaseID, s.queued)
	}
	for how, seqs := range s.released {
		tx.Queue(releaseSQL, s.leaseID, seqs, how.rest, how.refusal)
	}
	for _, f := range s.faults {
		tx.Queue(failSQL, s.leaseID, f.seq, f.dead, f.retryIn, f.cause)
	}
	aggregates, seqs := make([]string, 0, len(s.advanced)), make([]int64, 0, len(s.advanced))
	for aggregate, seq := range s.advanced {
		aggregates, seqs = append(aggregates, aggregate), append(seqs, seq)
	}
	tag, err := tx.Exec(ctx, wakeSQL, aggregates, seqs, s.longestRun)
	return tag.RowsAffected() > 0, err
}
