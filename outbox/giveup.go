package outbox

import (
	"github.com/purchased/purchased/internal/storable"
	"github.com/purchased/purchased/txretry"
)

// GiveUp parks an event whose effect failed after its consumer had accepted it,
// such as a mail that was queued and then refused. It takes the dedup marker
// back, so that a redrive hands the event to the consumer's handler again.
func GiveUp(tx *txretry.Tx, consumer string, event Event, cause string) error {
	message, err := event.encode("/" + consumer)
	if err != nil {
		return err
	}
	tx.Queue(`DELETE FROM outbox_handled WHERE consumer = $1 AND event_id = $2`, consumer, event.ID)
	tx.Queue(parkSQL, consumer, event.ID, event.Aggregate, event.Type, event.TraceParent, message.Body, storable.Text(cause))
	return nil
}
