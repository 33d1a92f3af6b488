package seats

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
	"github.com/purchased/purchased/txretry/internal/seats/db" // made by sqlc
)

// AddPair adds two seats for holder, and returns their numbers.
func AddPair(ctx context.Context, pool *pgxpool.Pool, holder string) ([]int32, error) {
	return txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) ([]int32, error) {
		queries := db.New(tx)
		count, err := queries.CountSeats(ctx) // :one
		if err != nil {
			return nil, err
		}
		pair := []int32{count + 1, count + 2}
		if _, err := queries.AddSeats(ctx, pair); err != nil { // :copyfrom
			return nil, err
		}
		return pair, queries.Reserve(ctx, []db.ReserveParams{ // :batchexec
			{Number: pair[0], Holder: &holder},
			{Number: pair[1], Holder: &holder},
		}).Close()
	})
}
