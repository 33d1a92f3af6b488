package seats

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
)

// Book adds a seat for holder, and returns its number.
func Book(ctx context.Context, pool *pgxpool.Pool, holder string) (int, error) {
	return txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (int, error) {
		var next int
		if err := tx.QueryRow(ctx, "select count(*) + 1 from seat").Scan(&next); err != nil {
			return 0, err
		}
		tx.Queue("insert into seat values ($1, $2)", next, holder) // travels with COMMIT
		return next, nil
	})
}
