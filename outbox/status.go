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
	// OldestAgeSeconds is the age of the oldest unpublished event, or 0.
	OldestAgeSeconds float64 `json:"oldest_age_seconds"`
}

// ReadBacklog counts exactly, so it takes time in proportion to the backlog.
func ReadBacklog(ctx context.Context, pool *pgxpool.Pool) (Backlog, error) {
	return txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (b Backlog, err error) {
		// By the primary key: after a flood, the table itself is mostly empty pages.
		tx.Queue(steadyPlansSQL)
		err = tx.QueryRow(ctx, `
			SELECT count(*) FILTER (WHERE status = 'PENDING'), count(*) FILTER (WHERE status = 'IN_FLIGHT'),
			       count(*) FILTER (WHERE status = 'FAILED'),
			       count(*) FILTER (WHERE status = 'DEAD') + (SELECT count(*) FROM outbox_parked WHERE NOT redriven),
			       round(greatest(extract(epoch FROM clock_timestamp() - min(appended_at)), 0), 3)::float8
			FROM outbox_events WHERE seq > 0`).Scan(&b.Pending, &b.InFlight, &b.Failed, &b.Dead, &b.OldestAgeSeconds)
		return b, err
	}, readCommitted)
}

// CountDue counts the events that wait for a dispatcher and for nothing else,
// up to limit. It is cheap enough for a bulk producer to pace itself on.
func CountDue(ctx context.Context, pool *pgxpool.Pool, limit int) (int, error) {
	return txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (due int, err error) {
		tx.Queue(steadyPlansSQL)
		err = tx.QueryRow(ctx, `
			SELECT count(*) FROM (SELECT FROM outbox_events WHERE due_at IS NOT NULL ORDER BY due_at LIMIT $1) due`, limit).Scan(&due)
		return due, err
	}, readCommitted)
}

// A Journey is what is known of one event, on both sides of the broker.
type Journey struct {
	// Sendings has one entry for each time the event was appended, less those
	// that retention has removed.
	Sendings []Sending `json:"events"`
	Effects  []Effect  `json:"effects"`
}

// A Sending is an event's passage through the outbox.
type Sending struct {
	EventID    string     `json:"event_id"`
	Type       string     `json:"type"`
	Status     Status     `json:"status"`
	Attempts   int        `json:"attempts"`
	AppendedAt time.Time  `json:"appended_at"`
	FinishedAt *time.Time `json:"finished_at"`
	Error      string     `json:"error,omitempty"`
}

// An Effect is what a consumer made of an event: applied, or parked with an error.
type Effect struct {
	EventID   string     `json:"event_id"`
	Consumer  string     `json:"consumer"`
	AppliedAt *time.Time `json:"applied_at"`
	Error     string     `json:"error,omitempty"`
}

// Follow looks up an ordered event, and what the named consumers made of it.
func Follow(ctx context.Context, pool *pgxpool.Pool, aggregate, eventID string, consumers []string) (Journey, error) {
	return txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (j Journey, err error) {
		tx.Queue(steadyPlansSQL)
		rows, _ := tx.Query(ctx, `
			SELECT event_id, type, status::text, attempts, appended_at, finished_at, '' FROM outbox_finished, unnest(event_ids) AS event_id
			WHERE left(event_ids[1], -2) = left($2, -2) AND event_id = $2
			UNION ALL
			SELECT event_id, type, status::text, attempts, appended_at, NULL, coalesce(last_error, '')
			FROM outbox_events WHERE aggregate = $1 AND event_id = $2
			ORDER BY appended_at`, aggregate, eventID)
		if j.Sendings, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Sending]); err != nil {
			return j, err
		}
		rows, _ = tx.Query(ctx, `
			SELECT event_id, consumer, handled_at, '' FROM outbox_handled WHERE consumer = ANY($1) AND event_id = $2
			UNION ALL
			SELECT event_id, consumer, NULL, last_error FROM outbox_parked WHERE event_id = $2
			ORDER BY consumer`, consumers, eventID)
		j.Effects, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Effect])
		return j, err
	}, readCommitted)
}
