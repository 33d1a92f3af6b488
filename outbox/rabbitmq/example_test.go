package rabbitmq_test

import (
	"context"
	"fmt"
	"sync"

	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/outbox/rabbitmq"
	"github.com/purchased/purchased/txretry"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// An event goes from a transaction, through RabbitMQ, to an effect. It is
// appended twice here, and takes effect once.
func Example() {
	pool, drop := testenv.MustPool() // your own *pgxpool.Pool
	defer drop()
	amqpURL, remove := testenv.MustAMQPURL() // your own broker
	defer remove()
	ctx, stop := context.WithCancel(context.Background())

	check(outbox.Migrate(ctx, pool))
	_, err := pool.Exec(ctx, `CREATE TABLE greetings (member text)`)
	check(err)
	broker, err := rabbitmq.New(rabbitmq.Config{
		URLs: []string{amqpURL}, Exchange: "club.events",
		Queues: []rabbitmq.Queue{{Name: "club.greeter", Types: []string{"member.*"}}},
	})
	check(err)

	publisher := broker.Publisher()
	defer publisher.Close()
	dispatcher, err := outbox.NewDispatcher(pool, publisher, outbox.DispatcherConfig{Source: "/club"})
	check(err)
	batches := make(chan outbox.Batch, 2)
	greeter := &outbox.Consumer{
		Name: "greeter", Pool: pool, Source: broker.Source("club.greeter"),
		Handle: func(_ context.Context, tx *txretry.Tx, events []outbox.Event) error {
			for _, event := range events {
				tx.Queue(`INSERT INTO greetings VALUES ($1)`, event.Aggregate)
			}
			return nil
		},
		Observe: func(_ context.Context, batch outbox.Batch) { batches <- batch },
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	workers.Go(func() { dispatcher.Run(ctx) })
	workers.Go(func() { greeter.Run(ctx) })

	for range 2 {
		_, err = txretry.Run(ctx, pool, func(_ context.Context, tx *txretry.Tx) (struct{}, error) {
			return struct{}{}, outbox.Append(tx, outbox.Event{ID: "joined-7", Type: "member.joined", Aggregate: "member-7", Data: []byte(`{}`)})
		})
		check(err)
		batch := <-batches
		fmt.Println("applied", len(batch.Applied), "dropped", batch.Duplicates)
	}
	// Output:
	// applied 1 dropped 0
	// applied 0 dropped 1
}
