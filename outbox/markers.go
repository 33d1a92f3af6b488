package outbox

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/storable"
	"github.com/purchased/purchased/txretry"
)

const (
	markSQL        = `INSERT INTO outbox_handled (consumer, event_id, fence) SELECT $1, unnest($2::text[]), NULL`
	markMissingSQL = markSQL + ` ON CONFLICT DO NOTHING`
)

const unmarkSQL = `DELETE FROM outbox_handled WHERE consumer = $1 AND event_id = ANY($2)`

func idsOf(events []Event) []string {
	ids := make([]string, len(events))
	for i := range events {
		ids[i] = events[i].ID
	}
	return ids
}

// markHandled writes dedup markers, and returns the events that had none.
// Without check, it fails if any had one.
func markHandled(ctx context.Context, tx *txretry.Tx, consumer string, events []Event, check bool) ([]Event, error) {
	ids := idsOf(events)
	if !check {
		_, err := tx.Exec(ctx, markSQL, consumer, ids)
		return events, err
	}
	rows, _ := tx.Query(ctx, markMissingSQL+` RETURNING event_id`, consumer, ids)
	var id string
	marked := make(map[string]bool, len(events))
	_, err := pgx.ForEachRow(rows, []any{&id}, func() error {
		marked[id] = true
		return nil
	})
	fresh := make([]Event, 0, len(marked))
	for _, event := range events {
		if marked[event.ID] {
			fresh = append(fresh, event)
			delete(marked, event.ID) // a second copy in this batch is a duplicate too
		}
	}
	return fresh, err
}

// Mark writes the dedup markers that a consumer lacks for these events, whose
// effects came about in some other way than through its handler.
func Mark(tx *txretry.Tx, consumer string, eventIDs ...string) {
	// Sorted, as consumers take them.
	tx.Queue(markMissingSQL, consumer, slices.Sorted(slices.Values(eventIDs)))
}

// GiveUp parks an event whose effect failed after its consumer had accepted it,
// such as a mail that was queued and then refused. It takes the dedup marker
// back, so that a redrive hands the event to the consumer's handler again.
func GiveUp(tx *txretry.Tx, consumer string, event Event, cause string) error {
	message, err := event.Encode("/" + consumer)
	if err != nil {
		return err
	}
	tx.Queue(unmarkSQL, consumer, []string{event.ID})
	tx.Queue(parkSQL, consumer, event.ID, event.Aggregate, event.Type, event.TraceParent, message.Body, storable.Text(cause))
	return nil
}
