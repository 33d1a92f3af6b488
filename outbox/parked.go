package outbox

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/storable"
)

const (
	redrivePollInterval = time.Second
	redriveBatchSize    = 500
)

const parkSQL = `
INSERT INTO outbox_parked AS parked (consumer, event_id, aggregate, type, traceparent, body, last_error)
VALUES ($1, $2, $3, $4, $5, coalesce($6::bytea, ''), $7)
ON CONFLICT (consumer, sha256(body)) DO UPDATE
SET last_error = excluded.last_error, attempts = parked.attempts + 1, redriven = false, parked_at = now()`

func (c *Consumer) park(ctx context.Context, message Message, cause error) error {
	event, _ := message.decode() // garbage is parked too, without these details
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	_, err := c.Pool.Exec(ctx, parkSQL, c.Name, event.ID, event.Aggregate, event.Type,
		storable.Text(message.TraceParent), message.Body, storable.Text(cause.Error()))
	if err == nil {
		c.log().ErrorContext(ctx, "a message was parked", "code", codeDeadLetter, "event", event.ID, "error", cause)
	}
	return err
}

// watchRedrives hands redriven messages straight to this consumer. Through the
// broker, they would reach every other queue again.
func (c *Consumer) watchRedrives(ctx context.Context) {
	for ctx.Err() == nil {
		taken, err := c.handleRedriven(ctx)
		if err != nil && ctx.Err() == nil {
			c.log().WarnContext(ctx, "cannot take up redriven messages", "code", codeConsumeFailed, "error", err)
		}
		if err != nil || taken < redriveBatchSize {
			pause(ctx, redrivePollInterval, nil)
		}
	}
}

// handleRedriven needs no lease: markers make a second taker harmless.
func (c *Consumer) handleRedriven(ctx context.Context) (taken int, err error) {
	readCtx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	rows, _ := c.Pool.Query(readCtx, `
		SELECT seq, attempts, traceparent, body FROM outbox_parked
		WHERE redriven AND consumer = $1 ORDER BY seq LIMIT $2`, c.Name, redriveBatchSize)
	var (
		seq, tries     int64
		message        Message
		seqs, attempts []int64
		messages       []Message
	)
	_, err = pgx.ForEachRow(rows, []any{&seq, &tries, &message.TraceParent, &message.Body}, func() error {
		seqs, attempts, messages = append(seqs, seq), append(attempts, tries), append(messages, message)
		return nil
	})
	if err != nil || len(messages) == 0 {
		return 0, err
	}
	if _, err := c.handle(ctx, messages); err != nil {
		return 0, err
	}
	ctx, cancel = context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	// A message that failed again has one more attempt, even if it was redriven again since.
	_, err = c.Pool.Exec(ctx, `
		DELETE FROM outbox_parked WHERE (seq, attempts) IN (SELECT * FROM unnest($1::bigint[], $2::bigint[]))`, seqs, attempts)
	return len(messages), err
}
