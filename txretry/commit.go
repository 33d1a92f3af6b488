package txretry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/purchased/purchased/txretry/internal/statement"
)

// A connection that cannot roll back in this time is closed, which also rolls back.
const rollbackTimeout = 2 * time.Second

func (tx *Tx) commit(ctx context.Context, timeout time.Duration) error {
	// A batch is sent whole: a callback could not stop a COMMIT behind it.
	tx.flushCallbacks(ctx)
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
	tx.Queue(statement.Commit).Exec(func(tag pgconn.CommandTag) error {
		answer = tag
		return nil
	})
	tx.note(tx.send(ctx).drain())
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
	tx.note(pgx.ErrTxClosed) // so that no callback runs during a panic
	tx.closeOpen()
	tx.failure, tx.ended = pgx.ErrTxClosed, true
	if tx.conn.IsClosed() || tx.conn.PgConn().TxStatus() == idle {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollbackTimeout)
	defer cancel()
	_, _ = tx.conn.Exec(ctx, "rollback")
}
