// Club is an application that is no shop. The library test builds it as a module of its own.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/outbox/rabbitmq"
	"github.com/purchased/purchased/txretry"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func greet(_ context.Context, tx *txretry.Tx, events []outbox.Event) error {
	tx.Queue(`UPDATE members SET greetings = greetings + $1`, len(events))
	return nil
}

func main() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Args[1])
	check(err)
	check(outbox.Migrate(ctx, pool))
	broker, err := rabbitmq.New(rabbitmq.Config{
		URLs: os.Args[2:], Exchange: "club", Queues: []rabbitmq.Queue{{Name: "greeter", Types: []string{"member.joined"}}},
	})
	check(err)

	joined := outbox.Event{ID: "joined-ann", Type: "member.joined", Aggregate: "ann", Data: []byte(`{}`)}
	_, err = txretry.Run(ctx, pool, func(_ context.Context, tx *txretry.Tx) (struct{}, error) {
		tx.Queue(`INSERT INTO members VALUES ('ann', 0)`)
		return struct{}{}, outbox.Append(tx, joined)
	})
	check(err)
	check(pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error { return outbox.AppendTx(ctx, tx, joined) }))

	dispatcher, err := outbox.NewDispatcher(pool, broker.Publisher(), outbox.DispatcherConfig{})
	check(err)
	go dispatcher.Run(ctx)
	batches := make(chan outbox.Batch)
	go (&outbox.Consumer{
		Name: "greeter", Pool: pool, Source: broker.Source("greeter"), Handle: greet,
		Observe: func(_ context.Context, batch outbox.Batch) { batches <- batch },
	}).Run(ctx)
	for delivered := 0; delivered < 2; {
		batch := <-batches
		delivered += len(batch.Applied) + batch.Duplicates
	}
	fmt.Println("delivered twice")
}
