package notifier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// EmailConsumer names the consumer that sends e-mail receipts, and its dedup markers.
const EmailConsumer = "email"

const (
	// Mail providers limit connections; four keep one slow recipient from holding up the rest.
	smtpConnections = 4
	// Generous, because giving up after the final dot risks a duplicate.
	sendTimeout = 2 * time.Minute
)

// EmailOutcome is how a try at sending a receipt ended.
type EmailOutcome = outbox.Outcome

// The outcomes of a talk with the mail server.
const (
	EmailSent      = outbox.Sent
	EmailPostponed = outbox.Postponed // the server or the settings are at fault
	EmailDeferred  = outbox.Deferred  // the recipient cannot take it now
	EmailFailed    = outbox.GivenUp
)

// NewEmailSender returns the sender of a receipt for each purchase and refund of
// a user who has an address.
func NewEmailSender(pool *pgxpool.Pool, server *SMTPServer, templates *Templates) *outbox.Sender {
	sessions := newSessionPool(server)
	return &outbox.Sender{
		Concurrency: smtpConnections, SendTimeout: sendTimeout, Wanted: withAddress,
		Send: func(ctx context.Context, job outbox.Job) error {
			// The address is read now, so that a corrected one applies to retries.
			var (
				to     Address
				locale Locale
			)
			switch err := pool.QueryRow(ctx, `SELECT email, coalesce(locale, '') FROM contacts LEFT JOIN locales USING (user_id) WHERE user_id = $1`, job.Aggregate).Scan(&to, &locale); {
			case errors.Is(err, pgx.ErrNoRows):
				return outbox.ErrUnwanted
			case err != nil:
				return fmt.Errorf("read the address: %w: %w", err, outbox.ErrTryLater)
			}
			text, err := templates.email(locale, job.Event)
			if err != nil {
				return asSendError(EmailFailed, err)
			}
			return asSendError(sessions.send(ctx, to, job.Event, text))
		},
	}
}

// withAddress spares the users who have no address a job each.
func withAddress(ctx context.Context, tx *txretry.Tx, events []outbox.Event) (wanted []outbox.Event, err error) {
	users := make([]string, len(events))
	for i := range events {
		users[i] = events[i].Aggregate
	}
	rows, _ := tx.Query(ctx, `SELECT user_id FROM contacts WHERE user_id = ANY($1) ORDER BY user_id`, users)
	reachable, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, err
	}
	for i, event := range events {
		if _, found := slices.BinarySearch(reachable, event.Aggregate); !found {
			continue
		}
		trades, err := purchase.Trades(events[i : i+1])
		if err != nil {
			return nil, err
		}
		if len(trades) > 0 && trades[0].HasReceipt {
			wanted = append(wanted, event)
		}
	}
	return wanted, nil
}

func asSendError(outcome EmailOutcome, err error) error {
	if err == nil {
		return nil
	}
	switch cause := printable(err.Error()); outcome {
	case EmailPostponed:
		return fmt.Errorf("%s (%w)", cause, outbox.ErrTryLater)
	case EmailFailed:
		return fmt.Errorf("%s (%w)", cause, outbox.ErrGiveUp)
	default:
		return errors.New(cause)
	}
}

// printable makes another system's text safe to store, on one short line.
func printable(text string) string {
	const maxBytes = 500
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text[:min(len(text), maxBytes)], "?"), invisible), " ")
}
