package outbox_test

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/outbox"
)

// An application that uses plain pgx transactions appends with its own writes.
func ExampleAppendTx() {
	ctx := context.Background()
	pool, drop := testenv.MustPool() // your own *pgxpool.Pool
	defer drop()
	if err := outbox.Migrate(ctx, pool); err != nil {
		panic(err)
	}

	err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		return outbox.AppendTx(ctx, tx, outbox.Event{ID: "joined-7", Type: "member.joined", Aggregate: "member-7", Data: []byte(`{"name":"Ann"}`)})
	})
	if err != nil {
		panic(err)
	}

	backlog, err := outbox.ReadBacklog(ctx, pool)
	fmt.Println(backlog.Pending, err)
	// Output: 1 <nil>
}
