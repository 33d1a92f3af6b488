package notifier

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/outbox"
)

// The consumer's own marker says only that it saw an event. A second one, under
// this name, says that the mail server accepted the receipt.
const sentMarker = "email.sent"

// How the error of an e-mail effect begins, if it is neither sent nor a dead letter.
const (
	EmailWaiting   = "waiting to be sent"
	EmailNoAddress = "not sent: the user had no address"
)

// MarkUnsentEmails corrects the e-mail effects, which their dedup markers alone
// would all show as applied. One that was sent gets the time of sending.
func MarkUnsentEmails(ctx context.Context, pool *pgxpool.Pool, effects []outbox.Effect) error {
	for i := range effects {
		effect := &effects[i]
		if effect.Consumer != EmailConsumer || effect.AppliedAt == nil {
			continue
		}
		var (
			sentAt    *time.Time
			lastError *string // nil unless the receipt is queued
		)
		err := pool.QueryRow(ctx, `
			SELECT (SELECT handled_at FROM outbox_handled WHERE consumer = $1 AND event_id = $2),
			       (SELECT last_error FROM email_queue WHERE event_id = $2)`, sentMarker, effect.EventID).Scan(&sentAt, &lastError)
		if err != nil {
			return err
		}
		switch effect.AppliedAt = sentAt; {
		case sentAt != nil:
		case lastError != nil:
			effect.Error = strings.TrimSuffix(EmailWaiting+": "+*lastError, ": ")
		default:
			effect.Error = EmailNoAddress
		}
	}
	return nil
}
