package outbox

import (
	"context"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/storable"
	"github.com/purchased/purchased/txretry"
)

// LetterID names a dead letter. Later letters have higher ids.
type LetterID int64

// A DeadLetter is a DEAD event, or a message that a consumer has parked.
type DeadLetter struct {
	ID LetterID `json:"id"`
	// Consumer is empty if the dispatcher gave up on the event.
	Consumer  string    `json:"consumer,omitempty"`
	EventID   string    `json:"event_id"`
	Type      string    `json:"type"`
	Aggregate string    `json:"aggregate"`
	Error     string    `json:"error"`
	Attempts  int       `json:"attempts"`
	DiedAt    time.Time `json:"died_at"`
	// Waiting counts the events held back by it. A parked message holds back none.
	Waiting int64 `json:"waiting"`
}

const deadLettersSQL = `
SELECT page.*, (SELECT count(*) FROM outbox_events behind
                WHERE page.consumer = '' AND behind.aggregate <= page.aggregate
                  AND (behind.aggregate, behind.seq) > (page.aggregate, page.seq))
FROM ((SELECT seq, '' AS consumer, event_id, type, coalesce(aggregate, '') COLLATE "C" AS aggregate, last_error, attempts, dead_at
       FROM outbox_events WHERE dead_at IS NOT NULL AND seq > $1 ORDER BY seq LIMIT $2)
      UNION ALL
      (SELECT seq, consumer, event_id, type, aggregate, last_error, attempts, parked_at
       FROM outbox_parked WHERE NOT redriven AND seq > $1 ORDER BY seq LIMIT $2)
      ORDER BY seq LIMIT $2) page`

// DeadLetters lists up to limit letters with ids above after, oldest first.
func DeadLetters(ctx context.Context, pool *pgxpool.Pool, after LetterID, limit int) ([]DeadLetter, error) {
	return txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) ([]DeadLetter, error) {
		tx.Queue(steadyPlansSQL)
		rows, _ := tx.Query(ctx, deadLettersSQL, after, limit)
		return pgx.CollectRows(rows, pgx.RowToStructByPos[DeadLetter])
	}, readCommitted)
}

// A Selection names the dead letters to act on.
type Selection struct {
	first, last LetterID
	actor       string
	record      func(*txretry.Tx, int64)
}

// By names who acts on the letters, for the record.
func (s Selection) By(actor string) Selection {
	s.actor = storable.Text(actor)
	return s
}

// Recording has record called inside the action's transaction, if there were any
// letters. It may run for several attempts, so it must touch nothing but tx.
func (s Selection) Recording(record func(tx *txretry.Tx, letters int64)) Selection {
	s.record = record
	return s
}

func (s Selection) acted(tx *txretry.Tx, letters int64) {
	if s.record != nil && letters > 0 {
		s.record(tx, letters)
	}
}

// OneLetter selects the letter with this id.
func OneLetter(id LetterID) Selection { return Selection{first: id, last: id} }

// AllLetters selects every letter.
func AllLetters() Selection { return Selection{last: math.MaxInt64} }

const redriveSQL = `
WITH events AS (
    UPDATE outbox_events SET status = 'PENDING', attempts = 0, dead_at = NULL, due_at = now(), last_error = NULL
    FROM (SELECT seq AS dead_seq, last_error AS cause FROM outbox_events WHERE dead_at IS NOT NULL AND seq BETWEEN $1 AND $2 FOR NO KEY UPDATE) dead
    WHERE seq = dead_seq
    RETURNING seq, '' AS consumer, event_id, cause),
messages AS (
    UPDATE outbox_parked SET redriven = true, parked_at = now() WHERE NOT redriven AND seq BETWEEN $1 AND $2
    RETURNING seq, consumer, event_id, last_error)
INSERT INTO outbox_actions (action, reason, actor, letter_id, consumer, event_id, last_error)
SELECT 'redrive', $3, $4, * FROM (TABLE events UNION ALL TABLE messages) letters`

// Redrive gives the selected letters a fresh start, records that with the
// reason, and returns how many there were.
func Redrive(ctx context.Context, pool *pgxpool.Pool, letters Selection, reason string) (int64, error) {
	return txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (int64, error) {
		tag, err := tx.Exec(ctx, redriveSQL, letters.first, letters.last, storable.Text(reason), letters.actor)
		letters.acted(tx, tag.RowsAffected())
		return tag.RowsAffected(), err
	}, readCommitted)
}

const skipSQL = `
WITH done AS (DELETE FROM outbox_events WHERE dead_at IS NOT NULL AND seq BETWEEN $1 AND $2 RETURNING *, 'SKIPPED'::outbox_status AS outcome),
messages AS (DELETE FROM outbox_parked WHERE NOT redriven AND seq BETWEEN $1 AND $2 RETURNING *),
finished AS (` + recordDoneSQL + `),
recorded AS (
    INSERT INTO outbox_actions (action, reason, actor, letter_id, consumer, event_id, last_error, discarded, queued)
    SELECT 'skip', $3, $4, seq, '', event_id, last_error, convert_to(data, 'UTF8'), queued FROM done
    UNION ALL
    SELECT 'skip', $3, $4, seq, consumer, event_id, last_error, body, false FROM messages
    RETURNING id)
SELECT (SELECT count(*) FROM recorded), array_agg(aggregate), array_agg(seq) FROM done WHERE aggregate IS NOT NULL`

// Skip gives up on the selected letters, which frees the events behind them.
// It records each with the reason and its content, and returns how many there were.
func Skip(ctx context.Context, pool *pgxpool.Pool, letters Selection, reason string) (int64, error) {
	return txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (skipped int64, err error) {
		var aggregates []string
		var seqs []int64
		tx.Queue(steadyPlansSQL)
		err = tx.QueryRow(ctx, skipSQL, letters.first, letters.last, storable.Text(reason), letters.actor).Scan(&skipped, &aggregates, &seqs)
		tx.Queue(wakeSQL, aggregates, seqs, maxRun)
		letters.acted(tx, skipped)
		return skipped, err
	}, readCommitted)
}

// An Action is the record of one redrive or skip.
type Action struct {
	ID       int64     `json:"id"`
	At       time.Time `json:"at"`
	Action   string    `json:"action"`
	LetterID LetterID  `json:"letter_id"`
	Consumer string    `json:"consumer,omitempty"`
	EventID  string    `json:"event_id"`
	Error    string    `json:"error"`
	Reason   string    `json:"reason"`
	// Actor is empty if the caller named none.
	Actor string `json:"actor,omitempty"`
}

// Actions lists up to limit records with ids below before, newest first. A
// before of 0 starts at the newest.
func Actions(ctx context.Context, pool *pgxpool.Pool, before int64, limit int) ([]Action, error) {
	if before == 0 {
		before = math.MaxInt64
	}
	rows, _ := pool.Query(ctx, `
		SELECT id, acted_at, action, letter_id, consumer, event_id, last_error, reason, actor
		FROM outbox_actions WHERE id < $1 ORDER BY id DESC LIMIT $2`, before, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Action])
}
