package outbox

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/columns"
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
	rows, err := eventRows(events)
	if err == nil {
		rows.Queue(tx, appendSQL)
	}
	return err
}

// AppendTx is [Append] for a plain pgx transaction.
func AppendTx(ctx context.Context, tx pgx.Tx, events ...Event) error {
	rows, err := eventRows(events)
	if err == nil && len(events) > 0 {
		_, err = tx.Exec(ctx, appendSQL, rows.Args()...)
	}
	return err
}

func eventRows(events []Event) (*columns.Table, error) {
	var rows columns.Table
	for _, event := range events {
		if err := event.validate(); err != nil {
			return nil, fmt.Errorf("outbox: event %.40q: %w", event.ID, err)
		}
		if !jsontext.Value(event.Data).IsValid() {
			return nil, fmt.Errorf("outbox: event %q: its data is not one valid JSON value", event.ID)
		}
		rows.Row().Text(event.ID).Text(event.Type).Text(event.Aggregate).Time(event.Time).Text(string(event.Data)).Text(event.TraceParent)
	}
	return &rows, nil
}
