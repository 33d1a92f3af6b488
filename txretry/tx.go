package txretry

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/purchased/purchased/txretry/internal/statement"
)

// idle is the status of a connection that is in no transaction.
const idle = 'I'

// Tx is the closure's only way to the database. It has the statement methods of
// a pgx.Tx, and so is a DBTX for sqlc, but it cannot commit or roll back. Its
// first failed statement fails the attempt, even if the closure ignores the
// error, unless a [Tx.Savepoint] contains it. It is not safe for concurrent use,
// and is dead once the closure returns.
type Tx struct {
	conn       *pgx.Conn
	tracer     pgx.QueryTracer // the connection's, or nil
	attempt    int
	savepoints int // how many are open
	queued     *pgx.Batch
	closeOpen  func() // closes the last rows or batch that the closure was given
	busy       bool   // something is sent and not yet read to its end
	ended      bool
	failure    error
}

func newTx(conn *pgx.Conn, isolation pgx.TxIsoLevel, attempt int) *Tx {
	tx := &Tx{conn: conn, tracer: tracerOf(conn), attempt: attempt, queued: &pgx.Batch{}, closeOpen: func() {}}
	tx.Queue(statement.Begin(isolation, attempt))
	return tx
}

// Attempt is the number of this attempt, from 1.
func (tx *Tx) Attempt() int { return tx.attempt }

// Queue buffers a statement. It is sent, in order, before the next statement
// that is not queued, by Flush, or else with COMMIT, so its arguments must not
// change meanwhile.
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
	return tx.send(ctx).Close()
}

// flushCallbacks flushes until no callback is left, as one may queue more.
func (tx *Tx) flushCallbacks(ctx context.Context) {
	hasCallback := func(query *pgx.QueuedQuery) bool { return query.Fn != nil }
	for tx.failure == nil && slices.ContainsFunc(tx.queued.QueuedQueries, hasCallback) {
		tx.note(tx.Flush(ctx))
	}
}

// Exec runs a statement now, after those that are queued.
func (tx *Tx) Exec(ctx context.Context, sql string, args ...any) (tag pgconn.CommandTag, err error) {
	// Without arguments, pgx takes several statements, which a batch does not.
	if tx.canJoinQueue(args) && (len(args) > 0 || !strings.Contains(sql, ";")) {
		results := tx.sendWithQueue(ctx, &pgx.QueuedQuery{SQL: sql, Arguments: args})
		tag, _ = results.Exec() // Close repeats the error
		return tag, results.Close()
	}
	if err := tx.beginAlone(ctx, sql); err != nil {
		return tag, err
	}
	tag, err = tx.conn.Exec(ctx, sql, args...)
	return tag, tx.finish(err)
}

// Query runs a query now, after the statements that are queued. As in pgx, the
// rows are never nil and report the error too, and they must be closed or read
// to their end before the next statement is sent. An error in Scan closes the
// rows, and does not fail the attempt.
func (tx *Tx) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	var found *rows
	if tx.canJoinQueue(args) {
		results := tx.sendWithQueue(ctx, &pgx.QueuedQuery{SQL: sql, Arguments: args})
		found = results.query(func(error) error { return results.Close() })
	} else if err := tx.beginAlone(ctx, sql); err != nil {
		return failedRows(err), err
	} else {
		inner, _ := tx.conn.Query(ctx, sql, args...) // the rows have the error
		found = newRows(inner, tx.finish)
	}
	tx.closeOpen = found.Close
	return found, found.Err()
}

// QueryRow is Query for one row. Scan returns [pgx.ErrNoRows] if there is none,
// which does not fail the attempt.
func (tx *Tx) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	found, _ := tx.Query(ctx, sql, args...) // the rows carry the error to Scan
	return row{found}
}

// SendBatch sends a batch now, after the statements that are queued. As in pgx,
// the results must be closed before the next statement is sent. Their Tx is nil.
func (tx *Tx) SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults {
	if err := tx.ready(); err != nil {
		return pgx.FailedBatchResults(&pgx.Batch{}, err)
	}
	// Copies, as pgx writes to what it sends, and the next attempt may send the same batch.
	queries := make([]*pgx.QueuedQuery, batch.Len())
	for i, query := range batch.QueuedQueries {
		queries[i] = &pgx.QueuedQuery{SQL: query.SQL, Arguments: query.Arguments, Fn: query.Fn}
	}
	results := tx.sendWithQueue(ctx, queries...)
	tx.closeOpen = func() { _ = results.Close() } // the Tx keeps the error
	return results
}

// CopyFrom copies rows into a table now, after the statements that are queued.
// Make the source inside the closure: an attempt uses it up.
func (tx *Tx) CopyFrom(ctx context.Context, table pgx.Identifier, columns []string, source pgx.CopyFromSource) (int64, error) {
	if err := tx.beginAlone(ctx, "copy "+strings.Join(table, ".")); err != nil {
		return 0, err
	}
	count, err := tx.conn.CopyFrom(ctx, table, columns, source)
	return count, tx.finish(err)
}

// canJoinQueue reports whether a statement can share a round trip with those
// that are queued. A tracer can time only a statement that is sent alone.
func (tx *Tx) canJoinQueue(args []any) bool {
	return tx.ready() == nil && tx.queued.Len() > 0 && tx.tracer == nil && !slices.ContainsFunc(args, isQueryOption)
}

// isQueryOption holds for the options that pgx takes only outside a batch.
func isQueryOption(arg any) bool {
	switch arg.(type) {
	case pgx.QueryExecMode, pgx.QueryResultFormats, pgx.QueryResultFormatsByOID:
		return true
	default:
		return false
	}
}

// beginAlone readies the connection for a statement that is sent by itself.
// Unless it fails, call finish after that statement.
func (tx *Tx) beginAlone(ctx context.Context, sql string) error {
	if tx.ready() != nil || tx.Flush(ctx) != nil {
		return tx.failure
	}
	if interceptor, ok := tx.tracer.(statement.Interceptor); ok {
		tx.note(interceptor.Intercept(ctx, tx.conn, sql))
	}
	tx.busy = tx.failure == nil
	return tx.failure
}

// ready returns the reason, if any, why nothing can be sent.
func (tx *Tx) ready() error {
	if tx.busy {
		tx.note(errBusy)
	}
	return tx.failure
}

// finish takes the error of what was sent, once that is read to its end, and
// returns the attempt's failure, if any.
func (tx *Tx) finish(err error) error {
	tx.note(err)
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
