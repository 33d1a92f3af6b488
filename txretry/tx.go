package txretry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A connection that cannot roll back in this time is closed, which also rolls back.
const rollbackTimeout = 2 * time.Second

// Tx is the closure's only way to the database. It cannot commit or roll back.
// Its first failed statement fails the attempt, even if the closure ignores the
// error. It is not safe for concurrent use, and is dead once the closure returns.
type Tx struct {
	conn    *pgx.Conn
	attempt int
	queued  *pgx.Batch
	open    *rows
	failure error
}

func newTx(conn *pgx.Conn, isolation pgx.TxIsoLevel, attempt int) *Tx {
	tx := &Tx{conn: conn, attempt: attempt, queued: &pgx.Batch{}}
	tx.queued.BeginTx(pgx.TxOptions{IsoLevel: isolation})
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
func (tx *Tx) Queue(sql string, args ...any) *pgx.QueuedQuery {
	return tx.queued.Queue(sql, args...)
}

// Flush sends the queued statements and runs their callbacks.
func (tx *Tx) Flush(ctx context.Context) error {
	if tx.failure != nil || tx.queued.Len() == 0 {
		return tx.failure
	}
	return tx.note(tx.send(ctx).Close())
}

// Exec runs a statement now, after those that are queued.
func (tx *Tx) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	var tag pgconn.CommandTag
	tx.Queue(sql, args...).Exec(func(result pgconn.CommandTag) error {
		tag = result
		return nil
	})
	err := tx.Flush(ctx)
	return tag, err
}

// Query runs a query now, after the statements that are queued. As in pgx, the
// rows are never nil and report the error too.
func (tx *Tx) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	results := pgx.FailedBatchResults(&pgx.Batch{}, tx.failure)
	if tx.failure == nil {
		earlier := tx.queued.QueuedQueries
		tx.Queue(sql, args...)
		results = tx.send(ctx)
		for _, statement := range earlier {
			if tx.note(readResult(results, statement)) != nil {
				_ = results.Close() // the first error is already noted
				results = pgx.FailedBatchResults(&pgx.Batch{}, tx.failure)
				break
			}
		}
	}
	inner, err := results.Query()
	tx.open = &rows{Rows: inner, tx: tx, results: results}
	opened := tx.open
	if tx.note(err) != nil {
		opened.Close()
	}
	return opened, err
}

// QueryRow is Query for one row. Scan returns [pgx.ErrNoRows] if there is none,
// which does not fail the attempt.
func (tx *Tx) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	found, _ := tx.Query(ctx, sql, args...) // the rows carry the error to Scan
	return row{found}
}

func readResult(results pgx.BatchResults, statement *pgx.QueuedQuery) error {
	if statement.Fn != nil {
		return statement.Fn(results)
	}
	_, err := results.Exec()
	return err
}

func (tx *Tx) send(ctx context.Context) pgx.BatchResults {
	batch := tx.queued
	tx.queued = &pgx.Batch{}
	return tx.conn.SendBatch(ctx, batch)
}

// note remembers the first failure and returns err.
func (tx *Tx) note(err error) error {
	if tx.failure == nil {
		tx.failure = err
	}
	return err
}

func (tx *Tx) closeRows() {
	if tx.open != nil {
		tx.open.Close()
	}
}

func (tx *Tx) commit(ctx context.Context, timeout time.Duration) error {
	for _, statement := range tx.queued.QueuedQueries {
		if statement.Fn != nil {
			// A batch is sent whole: a callback could not stop a COMMIT behind it.
			_ = tx.Flush(ctx) // noted in tx.failure
			break
		}
	}
	if tx.failure != nil {
		return tx.failure
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// Cancelling now would only turn a known outcome into an unknown one.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()

	var answer pgconn.CommandTag
	tx.Queue("commit").Exec(func(tag pgconn.CommandTag) error {
		answer = tag
		return nil
	})
	err := tx.send(ctx).Close()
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
	tx.failure = pgx.ErrTxClosed
	if tx.conn.IsClosed() || tx.conn.PgConn().TxStatus() == 'I' {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollbackTimeout)
	defer cancel()
	_, _ = tx.conn.Exec(ctx, "rollback")
}
