package txretry

import (
	"context"
	"strconv"
)

// Savepoint calls fn. If fn or one of its statements fails, Savepoint undoes
// what fn did and returns the error, and the transaction can go on.
//
// A conflict or a lost connection is not undone. It fails the attempt whatever
// the closure does with the error, so a conflict is always retried from the start.
func (tx *Tx) Savepoint(ctx context.Context, fn func(context.Context, *Tx) error) error {
	tx.savepoints++
	defer func() { tx.savepoints-- }()
	name := "savepoint txretry_" + strconv.Itoa(tx.savepoints)
	// What was queued before belongs outside, and so do its failures.
	tx.flushCallbacks(ctx)
	if _, err := tx.Exec(ctx, name); err != nil {
		return err
	}

	err := tx.callInSavepoint(ctx, fn)
	if err != nil {
		if isConflict(err) {
			tx.note(err)
		}
		if isConflict(tx.failure) || tx.conn.IsClosed() || tx.conn.PgConn().TxStatus() == idle {
			return tx.failure
		}
		tx.failure, tx.queued.QueuedQueries = nil, nil
		if _, undoErr := tx.Exec(ctx, "rollback to "+name); undoErr != nil {
			return undoErr
		}
	}
	tx.Queue("release " + name)
	return err
}

func (tx *Tx) callInSavepoint(ctx context.Context, fn func(context.Context, *Tx) error) error {
	returned := false
	defer func() {
		if !returned {
			tx.note(errPanicInSavepoint) // or a closure that recovers would commit half of fn
		}
	}()
	err := fn(ctx, tx)
	tx.closeOpen()
	if err == nil {
		tx.flushCallbacks(ctx)
		err = tx.Flush(ctx)
	}
	returned = true
	return err
}
