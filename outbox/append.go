package outbox

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/purchased/purchased/txretry"
)

// Appending reads nothing, so it causes no serialization failures.
const appendSQL = `
INSERT INTO outbox_events (event_id, type, aggregate, occurred_at, data, traceparent)
SELECT id, type, nullif(aggregate, ''), coalesce(occurred_at, now()), data, traceparent
FROM unnest($1::text[], $2::text[], $3::text[], $4::timestamptz[], $5::text[], $6::text[])
     WITH ORDINALITY AS event (id, type, aggregate, occurred_at, data, traceparent, position)
ORDER BY position`

// Append queues events in tx. They are published if and only if it commits.
//
// Append an aggregate's events while holding a row lock that stands for the
// aggregate: that makes the order of appending the order of committing.
func Append(tx *txretry.Tx, events ...Event) error {
	columns, err := appendColumns(events)
	if err == nil && len(events) > 0 {
		tx.Queue(appendSQL, columns...)
	}
	return err
}

// AppendTx is [Append] for a plain pgx transaction.
func AppendTx(ctx context.Context, tx pgx.Tx, events ...Event) error {
	columns, err := appendColumns(events)
	if err == nil && len(events) > 0 {
		_, err = tx.Exec(ctx, appendSQL, columns...)
	}
	return err
}

func appendColumns(events []Event) ([]any, error) {
	text := func() []string { return make([]string, len(events)) }
	ids, types, aggregates, data, traceParents := text(), text(), text(), text(), text()
	times := make([]pgtype.Timestamptz, len(events))
	for i, event := range events {
		if err := event.validate(); err != nil {
			return nil, fmt.Errorf("outbox: event %.40q: %w", event.ID, err)
		}
		if !jsontext.Value(event.Data).IsValid() {
			return nil, fmt.Errorf("outbox: event %q: its data is not one valid JSON value", event.ID)
		}
		ids[i], types[i], aggregates[i] = event.ID, event.Type, event.Aggregate
		data[i], traceParents[i] = string(event.Data), event.TraceParent
		times[i] = pgtype.Timestamptz{Time: event.Time, Valid: !event.Time.IsZero()}
	}
	return []any{ids, types, aggregates, times, data, traceParents}, nil
}
