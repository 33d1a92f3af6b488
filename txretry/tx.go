package txretry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/purchased/purchased/txretry/internal/statement"
)

// A connection that cannot roll back in this time is closed, which also rolls back.
const rollbackTimeout = 2 * time.Second

// idle is the status of a connection that is in no transaction.
const idle = 'I'

// Tx is the closure's only way to the database. It cannot commit or roll back.
// Its first failed statement fails the attempt, even if the closure ignores the
// error. It is not safe for concurrent use, and is dead once the closure returns.
type Tx struct {
	conn    *pgx.Conn
	attempt int
	queued  *pgx.Batch
	open    *rows
	busy    bool // a batch is sent and not yet read to its end
	ended   bool
	failure error
}

func newTx(conn *pgx.Conn, isolation pgx.TxIsoLevel, attempt int) *Tx {
	tx := &Tx{conn: conn, attempt: attempt, queued: &pgx.Batch{}}
	tx.Queue(statement.Begin(isolation, attempt))
	return tx
}

// Attempt is the number of this attempt, from 1.
func (tx *Tx) Attempt() int { return tx.attempt }

// Queue buffers a statement. It is sent, in order, with the next Exec, Query,
// QueryRow or Flush, or else with COMMIT, so its arguments must not change
// meanwhile.
//
// To read its result, set a callback on the returned query and call Flush. A
// callback's error fails the attempt. Callbacks still queued when the closure
// returns are flushed before COMMIT is sent, at the cost of a round trip.
//
// Queue panics after the closure has returned: it has no error with which to
// say that the statement will never run.
func (tx *Tx) Queue(sql string, args ...any) *pgx.QueuedQuery {
	if tx.ended {
		panic("txretry: Queue on a Tx whose closure has returned")
	}
	return tx.queued.Queue(sql, args...)
}

// Flush sends the queued statements and runs their callbacks.
func (tx *Tx) Flush(ctx context.Context) error {
	if tx.queued.Len() == 0 || tx.ready() != nil {
		return tx.failure
	}
	return tx.finish(tx.send(ctx, tx.queued.Len()))
}

// Exec runs a statement now, after those that are queued.
func (tx *Tx) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	var tag pgconn.CommandTag
	if err := tx.ready(); err != nil {
		return tag, err
	}
	tx.queueForTag(&tag, sql, args...)
	err := tx.Flush(ctx)
	return tag, err
}

// Query runs a query now, after the statements that are queued. As in pgx, the
// rows are never nil and report the error too, and they must be closed or read
// to their end before the next statement is sent.
func (tx *Tx) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if err := tx.ready(); err != nil {
		return failedRows(err)
	}
	tx.Queue(sql, args...)
	results := tx.send(ctx, tx.queued.Len()-1)
	if tx.failure != nil {
		return failedRows(tx.finish(results))
	}
	inner, err := results.Query()
	if err != nil {
		tx.note(err)
		return failedRows(tx.finish(results))
	}
	tx.open = &rows{Rows: inner, tx: tx, results: results}
	return tx.open, nil
}

// QueryRow is Query for one row. Scan returns [pgx.ErrNoRows] if there is none,
// which does not fail the attempt.
func (tx *Tx) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	found, _ := tx.Query(ctx, sql, args...) // the rows carry the error to Scan
	return row{found}
}

func (tx *Tx) queueForTag(tag *pgconn.CommandTag, sql string, args ...any) {
	tx.Queue(sql, args...).Exec(func(result pgconn.CommandTag) error {
		*tag = result
		return nil
	})
}

// ready returns the reason, if any, why nothing can be sent.
func (tx *Tx) ready() error {
	if tx.busy {
		tx.note(errBusy)
	}
	return tx.failure
}

// send sends the queue and reads its first count results. It runs the callbacks
// itself, as pgx would let a callback's error hide the server's.
func (tx *Tx) send(ctx context.Context, count int) pgx.BatchResults {
	batch := tx.queued
	tx.queued, tx.busy = &pgx.Batch{}, true
	results := tx.conn.SendBatch(ctx, batch)
	for _, query := range batch.QueuedQueries[:count] {
		switch {
		case tx.failure != nil:
			query.Fn = nil // or closing the batch would call it
		case query.Fn != nil:
			tx.note(query.Fn(results))
		default:
			_, err := results.Exec()
			tx.note(err)
		}
	}
	return results
}

// finish reads a batch to its end and returns the attempt's failure, if any.
func (tx *Tx) finish(results pgx.BatchResults) error {
	tx.note(results.Close())
	tx.busy = false
	if tx.conn.PgConn().TxStatus() == idle {
		// Any further statement would commit by itself.
		tx.note(errEndedByClosure)
	}
	return tx.failure
}

// note remembers the first failure. A conflict outranks it, because what failed
// may have been caused by the conflict.
func (tx *Tx) note(err error) {
	if err != nil && (tx.failure == nil || isConflict(err) && !isConflict(tx.failure)) {
		tx.failure = err
	}
}

func (tx *Tx) closeRows() {
	if tx.open != nil {
		tx.open.Close()
	}
}

func (tx *Tx) commit(ctx context.Context, timeout time.Duration) error {
	// A batch is sent whole: a callback could not stop a COMMIT behind it. And a
	// callback may queue more.
	for tx.failure == nil && slices.ContainsFunc(tx.queued.QueuedQueries, hasCallback) {
		tx.note(tx.Flush(ctx))
	}
	if err := tx.ready(); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// Cancelling now would only turn a known outcome into an unknown one.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()

	var answer pgconn.CommandTag
	tx.queueForTag(&answer, statement.Commit)
	tx.note(tx.send(ctx, tx.queued.Len()).Close())
	err := tx.failure
	switch {
	case answer.String() == "COMMIT":
		return nil
	case err == nil:
		return pgx.ErrTxCommitRollback
	case certainlyRolledBack(err):
		return err
	default:
		return fmt.Errorf("%w: %w", ErrCommitUnknown, err)
	}
}

func hasCallback(query *pgx.QueuedQuery) bool { return query.Fn != nil }

// certainlyRolledBack holds if COMMIT never left, or the server refused it and
// lived on. A FATAL error can come after the commit record is written.
func certainlyRolledBack(err error) bool {
	var (
		unsent pgx.ErrPreprocessingBatch
		pgErr  *pgconn.PgError
	)
	return errors.As(err, &unsent) || errors.As(err, &pgErr) && pgErr.SeverityUnlocalized == "ERROR"
}

// end rolls back whatever is still open. If that fails, the pool sees a
// connection that is not idle and destroys it.
func (tx *Tx) end(ctx context.Context) {
	tx.closeRows()
	tx.failure, tx.ended = pgx.ErrTxClosed, true
	if tx.conn.IsClosed() || tx.conn.PgConn().TxStatus() == idle {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollbackTimeout)
	defer cancel()
	_, _ = tx.conn.Exec(ctx, "rollback")
}
