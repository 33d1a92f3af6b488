package outbox

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/internal/storable"
	"github.com/purchased/purchased/txretry"
)

// A sender's own marker says only that it saw an event. A second one, under its
// name with this suffix, says that the effect was made.
const sentSuffix = ".sent"

func (s *Sender) accept(ctx context.Context, tx *txretry.Tx, events []Event) (err error) {
	if s.Wanted != nil {
		if events, err = s.Wanted(ctx, tx, events); err != nil {
			return err
		}
	}
	var rows columns.Table
	for _, event := range events {
		rows.Row().Time(event.Time).Text(event.ID).Text(event.Aggregate).Text(event.Type).Text(storable.Text(event.TraceParent)).Text(string(event.Data))
	}
	rows.Queue(tx, `
		INSERT INTO outbox_jobs (consumer, occurred_at, event_id, aggregate, type, traceparent, data)
		SELECT $7, coalesce(occurred_at, now()), id, aggregate, type, traceparent, data
		FROM unnest($1::timestamptz[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[])
		     AS event (occurred_at, id, aggregate, type, traceparent, data)`, s.Name)
	return nil
}

// A leasedJob is hidden from other senders until its lease ends. Every write
// names the lease, so a sender that has lost it changes nothing.
type leasedJob struct {
	Job
	leaseID int64
}

// The second choice is a job that has no reason to wait, and seems to only
// because the database's clock has stepped back.
const leaseJobSQL = `
UPDATE outbox_jobs SET lease_id = $2, due_at = now() + $3::interval
WHERE consumer = $1 AND event_id = coalesce(
    (SELECT event_id FROM outbox_jobs WHERE consumer = $1 AND due_at <= now() ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED),
    (SELECT event_id FROM outbox_jobs WHERE consumer = $1 AND attempts = 0 AND lease_id IS NULL ORDER BY accepted_at LIMIT 1 FOR UPDATE SKIP LOCKED))
RETURNING event_id, type, aggregate, occurred_at, data, traceparent, attempts + 1`

// lease returns the job that has been due longest, or nil.
func (s *Sender) lease(ctx context.Context) (*leasedJob, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	job := &leasedJob{leaseID: rand.Int64()}
	err := s.Pool.QueryRow(ctx, leaseJobSQL, s.Name, job.leaseID, s.SendTimeout+recordTime).
		Scan(&job.ID, &job.Type, &job.Aggregate, &job.Time, &job.Data, &job.TraceParent, &job.Attempt)
	if err != nil {
		return nil, unlessNoRows(err)
	}
	job.Key = s.Name + ":" + job.ID
	return job, nil
}

func unlessNoRows(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	return err
}

// record writes how a try ended.
func (s *Sender) record(ctx context.Context, job *leasedJob, try Try) error {
	const leased = `consumer = $1 AND event_id = $2 AND lease_id = $3`
	var cause string
	if try.Err != nil {
		cause = storable.Text(try.Err.Error())
	}
	// Even a postponed job goes to the back, in case it is what the receiver chokes on.
	attempts, wait := job.Attempt-1, time.Duration(0)
	if try.Outcome == Deferred {
		attempts, wait = job.Attempt, doubled(s.FirstBackoff, s.MaxBackoff, job.Attempt-1)
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	_, err := txretry.Run(ctx, s.Pool, func(ctx context.Context, tx *txretry.Tx) (struct{}, error) {
		if try.Outcome == Postponed || try.Outcome == Deferred {
			tx.Queue(`UPDATE outbox_jobs SET lease_id = NULL, attempts = $4, due_at = now() + $5::interval, last_error = $6 WHERE `+leased,
				s.Name, job.ID, job.leaseID, attempts, wait, cause)
			return struct{}{}, nil
		}
		tag, err := tx.Exec(ctx, `DELETE FROM outbox_jobs WHERE `+leased, s.Name, job.ID, job.leaseID)
		switch {
		case err != nil || tag.RowsAffected() == 0:
		case try.Outcome == Sent:
			Mark(tx, s.Name+sentSuffix, job.ID)
		case try.Outcome == GivenUp:
			err = GiveUp(tx, s.Name, job.Event, cause)
		}
		return struct{}{}, err
	}, readCommitted)
	return err
}

// SenderLag is the age of a sender's oldest job that has spent no attempt, or 0,
// and why it was last postponed. One event that keeps failing does not count.
func SenderLag(ctx context.Context, pool *pgxpool.Pool, name string) (lag time.Duration, cause string, err error) {
	err = pool.QueryRow(ctx, `
		SELECT greatest(now() - accepted_at, '0'), last_error FROM outbox_jobs
		WHERE consumer = $1 AND attempts = 0 ORDER BY accepted_at LIMIT 1`, name).Scan(&lag, &cause)
	return lag, cause, unlessNoRows(err)
}
