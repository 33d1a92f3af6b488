package txretry_test

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/txretry"
)

func ExampleRun() {
	ctx := context.Background()
	pool, drop := testenv.MustPool()
	defer drop()
	if _, err := pool.Exec(ctx, "create table seat (number int primary key)"); err != nil {
		panic(err)
	}

	seat, err := txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (int, error) {
		var next int
		if err := tx.QueryRow(ctx, "select count(*) + 1 from seat").Scan(&next); err != nil {
			return 0, err
		}
		tx.Queue("insert into seat values ($1)", next) // travels with COMMIT
		return next, nil
	})

	fmt.Println(seat, err)
	// Output: 1 <nil>
}

// Several reads share one round trip.
func ExampleTx_Queue() {
	pool, drop := testenv.MustPool()
	defer drop()

	total, err := txretry.Run(context.Background(), pool, func(ctx context.Context, tx *txretry.Tx) (int, error) {
		var price, quantity int
		tx.Queue("select 30").QueryRow(func(row pgx.Row) error { return row.Scan(&price) })
		tx.Queue("select 4").QueryRow(func(row pgx.Row) error { return row.Scan(&quantity) })
		if err := tx.Flush(ctx); err != nil {
			return 0, err
		}
		return price * quantity, nil
	})

	fmt.Println(total, err)
	// Output: 120 <nil>
}
