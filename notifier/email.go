package notifier

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// EmailConsumer names the consumer that sends e-mail receipts, and its dedup markers.
const EmailConsumer = "email"

// QueueEmails is the [outbox.Handler] that queues a receipt for each purchase
// and refund of a user who has an address. An [EmailSender] sends it: SMTP
// cannot be rolled back, so it has no place in a transaction.
func QueueEmails(_ context.Context, tx *txretry.Tx, events []outbox.Event) error {
	var rows columns.Table
	for i, event := range events {
		trades, err := purchase.Trades(events[i : i+1])
		if err != nil {
			return err
		}
		for _, trade := range trades {
			rows.Row().Time(event.Time).Text(event.ID).Text(string(trade.User)).Text(event.Type).
				Text(printable(event.TraceParent)).Text(string(event.Data))
		}
	}
	rows.Queue(tx, `
		INSERT INTO email_queue (occurred_at, event_id, user_id, type, traceparent, data)
		SELECT * FROM unnest($1::timestamptz[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[])
		         AS event (occurred_at, event_id, user_id)
		WHERE (SELECT true FROM contacts WHERE contacts.user_id = event.user_id)`)
	return nil
}

// printable makes another system's text safe to store, on one short line.
func printable(text string) string {
	const maxBytes = 500
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text[:min(len(text), maxBytes)], "?"), invisible), " ")
}

// A leasedEmail is hidden from other senders until its lease ends. Every write
// names the lease, so a sender that has lost it changes nothing.
type leasedEmail struct {
	event    outbox.Event
	lease    uuid.UUID
	attempts int
	to       Address // empty if the user has removed it since
}

// The address is read now, so that a corrected one applies to retries.
const leaseEmailSQL = `
UPDATE email_queue SET lease_id = gen_random_uuid(), due_at = now() + $1::interval
WHERE event_id = (SELECT event_id FROM email_queue WHERE due_at <= now() ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING event_id, type, user_id, occurred_at, data, traceparent, lease_id, attempts,
          coalesce((SELECT email FROM contacts WHERE contacts.user_id = email_queue.user_id), '')`

// leaseEmail returns the receipt that has been due longest, or nil.
func leaseEmail(ctx context.Context, pool *pgxpool.Pool) (*leasedEmail, error) {
	var e leasedEmail
	err := pool.QueryRow(ctx, leaseEmailSQL, emailLease).Scan(&e.event.ID, &e.event.Type, &e.event.Aggregate,
		&e.event.Time, &e.event.Data, &e.event.TraceParent, &e.lease, &e.attempts, &e.to)
	if err != nil {
		return nil, unlessNoRows(err)
	}
	return &e, nil
}

func unlessNoRows(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	return err
}

// record writes how a try ended.
func (e *leasedEmail) record(ctx context.Context, pool *pgxpool.Pool, try EmailTry) error {
	var cause string
	if try.Err != nil {
		cause = try.Err.Error()
	}
	if try.Outcome == EmailPostponed || try.Outcome == EmailDeferred {
		// Even a postponed one goes to the back, in case it is what the server chokes on.
		attempts, wait := e.attempts, time.Duration(0)
		if try.Outcome == EmailDeferred {
			attempts, wait = attempts+1, min(firstEmailWait<<attempts, longestEmailWait)
		}
		_, err := pool.Exec(ctx, `
			UPDATE email_queue SET lease_id = NULL, attempts = $3, due_at = now() + $4::interval, last_error = $5
			WHERE event_id = $1 AND lease_id = $2`, e.event.ID, e.lease, attempts, wait, cause)
		return err
	}
	_, err := txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (struct{}, error) {
		tag, err := tx.Exec(ctx, `DELETE FROM email_queue WHERE event_id = $1 AND lease_id = $2`, e.event.ID, e.lease)
		switch {
		case err != nil || tag.RowsAffected() == 0:
		case try.Outcome == EmailSent:
			outbox.Mark(tx, sentMarker, e.event.ID)
		case try.Outcome == EmailFailed:
			err = outbox.GiveUp(tx, EmailConsumer, e.event, cause)
		}
		return struct{}{}, err
	}, txretry.WithIsolation(pgx.ReadCommitted))
	return err
}

// EmailLag is the age of the oldest receipt that the mail server has given no
// verdict on, or 0. One recipient's full mailbox does not count.
func EmailLag(ctx context.Context, pool *pgxpool.Pool) (lag time.Duration, err error) {
	err = pool.QueryRow(ctx, `SELECT now() - queued_at FROM email_queue WHERE attempts = 0 ORDER BY queued_at LIMIT 1`).Scan(&lag)
	return lag, unlessNoRows(err)
}
