package campaign

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
)

const BusyRounds = busyRounds

// TakeTurn leases a lane as a worker would, and leaves the delivery for later.
func TakeTurn(ctx context.Context, pool *pgxpool.Pool) (deliver func() error, err error) {
	t, err := takeTurn(ctx, pool)
	return func() error {
		_, err := txretry.Run(ctx, pool, t.deliver)
		return err
	}, err
}
