package rabbitmq_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/outbox/rabbitmq"
)

func postTo(url string) func(context.Context, outbox.Job) error {
	return func(ctx context.Context, job outbox.Job) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(job.Data))
		if err != nil {
			return err
		}
		request.Header.Set("Idempotency-Key", job.Key)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return fmt.Errorf("%w: %w", outbox.ErrTryLater, err)
		}
		defer response.Body.Close()
		switch {
		case response.StatusCode == http.StatusBadRequest:
			return fmt.Errorf("%w: %s", outbox.ErrGiveUp, response.Status)
		case response.StatusCode >= http.StatusMultipleChoices:
			return fmt.Errorf("the receiver answered %s", response.Status)
		}
		return nil
	}
}

// A webhook cannot be rolled back, so a sender makes it after the commit.
func Example_webhook() {
	pool, drop := testenv.MustPool() // your own *pgxpool.Pool
	defer drop()
	amqpURL, remove := testenv.MustAMQPURL() // your own broker
	defer remove()
	received := make(chan string, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- r.Header.Get("Idempotency-Key") + " " + string(body)
	}))
	defer receiver.Close()
	ctx, stop := context.WithCancel(context.Background())

	check(outbox.Migrate(ctx, pool))
	broker, err := rabbitmq.New(rabbitmq.Config{
		URLs: []string{amqpURL}, Exchange: "club.events",
		Queues: []rabbitmq.Queue{{Name: "club.webhook", Types: []string{"member.*"}}},
	})
	check(err)
	publisher := broker.Publisher()
	defer publisher.Close()
	dispatcher, err := outbox.NewDispatcher(pool, publisher, outbox.DispatcherConfig{})
	check(err)
	sender := &outbox.Sender{
		Consumer: outbox.Consumer{Name: "webhook", Pool: pool, Source: broker.Source("club.webhook")},
		Send:     postTo(receiver.URL),
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	workers.Go(func() { dispatcher.Run(ctx) })
	workers.Go(func() { sender.Run(ctx) })

	check(pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		return outbox.AppendTx(ctx, tx, outbox.Event{ID: "joined-7", Type: "member.joined", Data: []byte(`{"name":"Ann"}`)})
	}))
	fmt.Println(<-received)
	// Output: webhook:joined-7 {"name":"Ann"}
}
