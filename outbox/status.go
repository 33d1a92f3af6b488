package outbox

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
)

// Status is where an event stands.
type Status string

// An event is finished once it is Published or Skipped.
const (
	Pending   Status = "PENDING"
	InFlight  Status = "IN_FLIGHT"
	Failed    Status = "FAILED"
	Dead      Status = "DEAD"
	Published Status = "PUBLISHED"
	Skipped   Status = "SKIPPED"
)

// Backlog counts what is unfinished.
type Backlog struct {
	Pending  int64 `json:"pending"`
	InFlight int64 `json:"in_flight"`
	Failed   int64 `json:"failed"`
	// Dead counts DEAD events and the messages that consumers have parked.
	Dead int64 `json:"dead"`
	// ForSubscribers counts those of the above that the application's own queues have already.
	ForSubscribers int64 `json:"for_subscribers"`
	// OldestAgeSeconds is the age of the oldest unpublished event, or 0.
	OldestAgeSeconds float64 `json:"oldest_age_seconds"`
}

// sizeSQL is how many events a row holds.
const sizeSQL = `coalesce(cardinality(seqs), 1)`

// ReadBacklog counts exactly, so it takes time in proportion to the backlog.
func ReadBacklog(ctx context.Context, pool *pgxpool.Pool) (Backlog, error) {
	return txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (b Backlog, err error) {
		// By the primary key: after a flood, the table itself is mostly empty pages.
		tx.Queue(steadyPlansSQL)
		err = tx.QueryRow(ctx, `
			SELECT coalesce(sum(`+sizeSQL+`) FILTER (WHERE status = 'PENDING'), 0),
			       coalesce(sum(`+sizeSQL+`) FILTER (WHERE status = 'IN_FLIGHT'), 0),
			       count(*) FILTER (WHERE status = 'FAILED'),
			       count(*) FILTER (WHERE status = 'DEAD') + (SELECT count(*) FROM outbox_parked WHERE NOT redriven),
			       count(*) FILTER (WHERE queued),
			       round(greatest(extract(epoch FROM clock_timestamp() - min(appended_at)), 0), 3)::float8
			FROM outbox_events WHERE seq > 0`).Scan(&b.Pending, &b.InFlight, &b.Failed, &b.Dead, &b.ForSubscribers, &b.OldestAgeSeconds)
		return b, err
	}, readCommitted)
}

// CountDue counts the events that wait for a dispatcher and for nothing else,
// up to limit, less those that only subscribers lack. It is cheap enough for a bulk producer to pace itself on.
func CountDue(ctx context.Context, pool *pgxpool.Pool, limit int) (int, error) {
	return txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (due int, err error) {
		tx.Queue(steadyPlansSQL)
		err = tx.QueryRow(ctx, `
			SELECT least(coalesce(sum(size), 0), $1)
			FROM (SELECT `+sizeSQL+` AS size FROM outbox_events WHERE NOT queued AND due_at IS NOT NULL ORDER BY due_at LIMIT $1) due`, limit).Scan(&due)
		return due, err
	}, readCommitted)
}

// Holdups says what keeps events waiting.
type Holdups struct {
	// Lag is how long the first event in line has waited to reach the application's
	// own queues. Events behind a dead letter are not in line.
	Lag time.Duration
	// Refusal is why subscribers lack the oldest event that one of them refused,
	// or empty. RefusedFor is that event's age.
	Refusal    string
	RefusedFor time.Duration
	// DeadLetters is counted up to MaxCountedLetters.
	DeadLetters int
	// Redriven holds, by consumer, how long a redriven message has waited for it.
	Redriven map[string]time.Duration
}

// MaxCountedLetters keeps [ReadHoldups] cheap.
const MaxCountedLetters = 1000

const holdupsSQL = `
SELECT (SELECT greatest(now() - min(appended_at), '0') FROM (
            SELECT appended_at FROM outbox_events WHERE NOT queued AND due_at IS NOT NULL ORDER BY due_at LIMIT 1000) first),
       coalesce(refused.last_error, ''), greatest(now() - refused.appended_at, '0'),
       (SELECT count(*) FROM (SELECT FROM outbox_events WHERE dead_at IS NOT NULL
                              UNION ALL SELECT FROM outbox_parked WHERE NOT redriven LIMIT $1) letters)
FROM (SELECT) one
LEFT JOIN (SELECT last_error, appended_at FROM outbox_events
           WHERE queued AND attempts = 0 AND last_error IS NOT NULL ORDER BY seq LIMIT 1) refused ON true`

// ReadHoldups costs the same for any backlog, so a health check can call it often.
func ReadHoldups(ctx context.Context, pool *pgxpool.Pool) (Holdups, error) {
	return txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (Holdups, error) {
		h := Holdups{Redriven: map[string]time.Duration{}}
		tx.Queue(steadyPlansSQL)
		if err := tx.QueryRow(ctx, holdupsSQL, MaxCountedLetters).Scan(&h.Lag, &h.Refusal, &h.RefusedFor, &h.DeadLetters); err != nil {
			return h, err
		}
		var consumer string
		var waited time.Duration
		rows, _ := tx.Query(ctx, `SELECT consumer, now() - min(parked_at) FROM outbox_parked WHERE redriven GROUP BY consumer`)
		_, err := pgx.ForEachRow(rows, []any{&consumer, &waited}, func() error {
			h.Redriven[consumer] = waited
			return nil
		})
		return h, err
	}, readCommitted)
}
