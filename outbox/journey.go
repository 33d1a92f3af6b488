package outbox

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
)

// A Place is where an event is on its way to one consumer's effect.
type Place string

// The places.
const (
	// InOutbox is an event in line for the broker.
	InOutbox Place = "in_outbox"
	// HeldBack is a FAILED or DEAD event, or one that waits behind such an event.
	HeldBack Place = "held_back"
	// WithBroker is an event of which the database has no trace: it is in the
	// consumer's queue, or the broker has lost it.
	WithBroker Place = "with_broker"
	// Applied is an event whose effect has been made.
	Applied Place = "applied"
	// Accepted is an event that a [Sender] has yet to send.
	Accepted Place = "accepted"
	// Unwanted is an event for which a [Sender] had nothing to send.
	Unwanted Place = "unwanted"
	// Parked is a dead letter of the consumer.
	Parked Place = "parked"
	// Redriven is a parked message that waits for the consumer to take it again.
	Redriven Place = "redriven"
	// Abandoned is an event that an operator skipped.
	Abandoned Place = "skipped"
)

// An Effect is what has become of an event for one consumer.
type Effect struct {
	EventID   string     `json:"event_id"`
	Consumer  string     `json:"consumer"`
	Place     Place      `json:"state"`
	AppliedAt *time.Time `json:"applied_at"`
	Error     string     `json:"error,omitempty"`
	// The rest is set if an operator skipped it.
	SkippedAt  *time.Time `json:"skipped_at,omitempty"`
	SkippedBy  string     `json:"skipped_by,omitempty"`
	SkipReason string     `json:"skip_reason,omitempty"`
}

// locateSQL is the one definition of where an event is. The first branch that has
// a row wins, and the later ones are not run. Each aggregate's unfinished events
// are read once, however many of them are asked for.
const locateSQL = `
WITH unsent AS MATERIALIZED (
    SELECT event_id, bool_or(attempts > 0 OR status = 'DEAD') OVER (PARTITION BY aggregate ORDER BY seq) AS held
    FROM outbox_events WHERE aggregate = ANY($2) AND NOT queued
    UNION ALL
    SELECT unnest(event_ids), false FROM outbox_events WHERE seqs IS NOT NULL AND event_id <= $6 AND last_id >= $5)
SELECT id, $1::text, coalesce(known.place, CASE WHEN id IN (SELECT event_id FROM unsent WHERE held) THEN 'held_back'
                                                WHEN id IN (SELECT event_id FROM unsent) THEN 'in_outbox'
                                                ELSE 'with_broker' END),
       CASE WHEN place = 'applied' THEN at END, coalesce(error, ''),
       CASE WHEN place = 'skipped' THEN at END, coalesce(actor, ''), coalesce(reason, '')
FROM unnest($3::text[]) WITH ORDINALITY AS asked (id, position)
LEFT JOIN LATERAL (
    SELECT 'applied', handled_at, '', '', '' FROM outbox_handled WHERE consumer = $4 AND event_id = asked.id
    UNION ALL
    SELECT 'accepted', NULL, last_error, '', '' FROM outbox_jobs WHERE consumer = $1 AND event_id = asked.id
    UNION ALL
    SELECT 'unwanted', NULL, '', '', '' FROM outbox_handled WHERE consumer = $1 AND event_id = asked.id
    UNION ALL
    SELECT CASE WHEN redriven THEN 'redriven' ELSE 'parked' END, NULL, last_error, '', ''
    FROM outbox_parked WHERE event_id = asked.id AND consumer || '' = $1
    UNION ALL
    SELECT 'skipped', acted_at, last_error, actor, reason
    FROM outbox_actions WHERE event_id = asked.id AND action = 'skip' AND consumer IN ('', $1) AND NOT queued
    LIMIT 1) known (place, at, error, actor, reason) ON true
ORDER BY position`

// Locate says where each of the ordered events is, for one [Consumer]. It needs
// only their ids and aggregates.
func Locate(ctx context.Context, pool *pgxpool.Pool, consumer string, events []Event) ([]Effect, error) {
	return txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) ([]Effect, error) {
		tx.Queue(steadyPlansSQL)
		return locate(ctx, tx, consumer, consumer, events)
	}, readCommitted)
}

// locate takes the marker named proof to mean that the effect was made.
func locate(ctx context.Context, tx *txretry.Tx, consumer, proof string, events []Event) ([]Effect, error) {
	if len(events) == 0 {
		return nil, nil
	}
	aggregates := make([]string, len(events))
	for i := range events {
		aggregates[i] = events[i].Aggregate
	}
	ids := idsOf(events)
	rows, _ := tx.Query(ctx, locateSQL, consumer, aggregates, ids, proof, slices.Min(ids), slices.Max(ids))
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Effect])
}

// A Journey is what is known of one event, on both sides of the broker.
type Journey struct {
	// Sendings has one entry for each time the event was appended, less those
	// that retention has removed.
	Sendings []Sending `json:"events"`
	// Effects leaves out the consumers that the event is still on its way to.
	Effects []Effect `json:"effects"`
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
	// ForSubscribers says that the application's own queues have the event already.
	ForSubscribers bool `json:"for_subscribers,omitzero"`
}

const sendingsSQL = `
SELECT event_id, type, status::text, attempts, appended_at, finished_at, '', false FROM outbox_finished, unnest(event_ids) AS event_id
WHERE left(event_ids[1], -2) = left($2, -2) AND event_id = $2
UNION ALL
SELECT event_id, type, status::text, attempts, appended_at, NULL, coalesce(last_error, ''), queued
FROM outbox_events WHERE aggregate = $1 AND event_id = $2
UNION ALL
SELECT member.id, member.type, status::text, attempts, appended_at, NULL, '', false FROM outbox_events, unnest(event_ids, types) AS member (id, type)
WHERE seqs IS NOT NULL AND $2 BETWEEN event_id AND last_id AND member.id = $2
ORDER BY appended_at`

// Follow looks up an ordered event, and what the named consumers and senders made of it.
func Follow(ctx context.Context, pool *pgxpool.Pool, aggregate, eventID string, consumers []string, senders ...string) (Journey, error) {
	proofs := map[string]string{}
	for _, name := range consumers {
		proofs[name] = name
	}
	for _, name := range senders {
		proofs[name] = name + sentSuffix
	}
	names := slices.Sorted(maps.Keys(proofs))
	return txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (j Journey, err error) {
		tx.Queue(steadyPlansSQL)
		rows, _ := tx.Query(ctx, sendingsSQL, aggregate, eventID)
		if j.Sendings, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Sending]); err != nil {
			return j, err
		}
		j.Effects = []Effect{}
		for _, name := range names {
			found, err := locate(ctx, tx, name, proofs[name], []Event{{ID: eventID, Aggregate: aggregate}})
			if err != nil {
				return j, err
			}
			if place := found[0].Place; place != InOutbox && place != HeldBack && place != WithBroker {
				j.Effects = append(j.Effects, found[0])
			}
		}
		return j, nil
	}, readCommitted)
}
