package txretry

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// batchResults reports failures to the transaction, so that a closure cannot
// overlook one.
type batchResults struct {
	tx       *Tx
	inner    pgx.BatchResults
	unread   []*pgx.QueuedQuery
	lastRows *rows
	endTrace func(error)
	closed   bool
}

// send sends the queue.
func (tx *Tx) send(ctx context.Context) *batchResults {
	batch := tx.queued
	tx.queued, tx.busy = &pgx.Batch{}, true
	ctx, endTrace := tx.traceAsQuery(ctx, batch)
	return &batchResults{tx: tx, inner: tx.conn.SendBatch(ctx, batch), unread: batch.QueuedQueries, endTrace: endTrace}
}

// sendWithQueue sends queries behind the queue, and leaves only their results unread.
func (tx *Tx) sendWithQueue(ctx context.Context, queries ...*pgx.QueuedQuery) *batchResults {
	ahead := tx.queued.Len()
	tx.queued.QueuedQueries = append(tx.queued.QueuedQueries, queries...)
	results := tx.send(ctx)
	results.read(ahead)
	return results
}

// read takes the next count results. It runs their callbacks itself, as pgx
// would let a callback's error hide the server's.
func (b *batchResults) read(count int) {
	for range count {
		switch query := b.next(); {
		case b.tx.failure != nil:
		case query.Fn != nil:
			b.tx.note(query.Fn(b.inner))
		default:
			_, err := b.inner.Exec()
			b.tx.note(err)
		}
	}
}

// next moves on to the next result, and returns its query if there is one.
func (b *batchResults) next() (query *pgx.QueuedQuery) {
	b.closeRows()
	if len(b.unread) > 0 {
		query, b.unread = b.unread[0], b.unread[1:]
		if b.tx.failure != nil {
			query.Fn = nil // its result is skipped, so closing the batch would call it
		}
	}
	return query
}

func (b *batchResults) closeRows() {
	if b.lastRows != nil {
		b.lastRows.Close()
	}
}

func (b *batchResults) Exec() (tag pgconn.CommandTag, err error) {
	if b.next(); b.tx.failure == nil {
		tag, err = b.inner.Exec()
		b.tx.note(err)
	}
	return tag, b.tx.failure
}

// query returns the next result as rows, which call done when they are closed.
func (b *batchResults) query(done func(error) error) *rows {
	var inner pgx.Rows
	if b.next(); b.tx.failure == nil {
		inner, _ = b.inner.Query() // the rows have the error
	} else {
		inner = failedRows(b.tx.failure)
	}
	b.lastRows = newRows(inner, func(err error) error {
		b.tx.note(err)
		return done(err)
	})
	return b.lastRows
}

func (b *batchResults) Query() (pgx.Rows, error) {
	found := b.query(func(err error) error { return err })
	return found, found.Err()
}

func (b *batchResults) QueryRow() pgx.Row {
	found, _ := b.Query() // the rows carry the error to Scan
	return row{found}
}

func (b *batchResults) Close() error {
	if b.closed {
		return b.tx.failure
	}
	return b.tx.finish(b.drain())
}

// drain reads the batch to its end, and returns pgx's error.
func (b *batchResults) drain() error {
	b.closed = true
	b.closeRows()
	b.read(len(b.unread))
	err := b.inner.Close()
	b.endTrace(err)
	return err
}

// Tx hides the transaction, through which a closure could commit.
func (b *batchResults) Tx() pgx.Tx { return nil }
