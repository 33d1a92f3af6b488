package seats

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
)

const cancelSQL = "update seat set holder = null where holder = $1"

// CancelBefore hands a conflict to its caller.
func CancelBefore(ctx context.Context, pool *pgxpool.Pool, holder string, notify func(int64)) error {
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.Serializable}, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, cancelSQL, holder)
		if err == nil {
			notify(tag.RowsAffected()) // even if COMMIT then fails
		}
		return err
	})
}

// CancelAfter retries it, and notifies once.
func CancelAfter(ctx context.Context, pool *pgxpool.Pool, holder string, notify func(int64)) error {
	freed, err := txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (int64, error) {
		tag, err := tx.Exec(ctx, cancelSQL, holder)
		return tag.RowsAffected(), err
	})
	if err == nil {
		notify(freed)
	}
	return err
}
