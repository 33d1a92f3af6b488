package service

import (
	"context"
	"fmt"

	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/outbox/rabbitmq"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// Exchange is where every event is published.
const Exchange = "purchased.events"

// A subscription is one of our own consumers. Its queue is named after it.
type subscription struct {
	consumer string
	types    []string
	handle   outbox.Handler
}

func (s subscription) queue() string { return "purchased." + s.consumer }

var tradeEvents = []string{purchase.EventCompleted, purchase.EventRefunded}

// addPipeline adds the way from the outbox, through the broker, to the effects.
func (s *Service) addPipeline() error {
	subscriptions, err := s.addEmail()
	if err != nil {
		return err
	}
	subscriptions = append(subscriptions,
		subscription{notifier.MailConsumer, tradeEvents, notifier.DeliverReceipts},
		// Rewards are not sales, but an event that no queue takes would go DEAD
		// and hold back its user's receipts.
		subscription{metrics.SalesConsumer, append(tradeEvents, purchase.EventRewarded), metrics.CountSales},
	)
	topology := rabbitmq.Config{URLs: s.config.AMQPURLs, Exchange: Exchange}
	for _, sub := range subscriptions {
		topology.Queues = append(topology.Queues, rabbitmq.Queue{Name: sub.queue(), Types: sub.types})
	}
	broker, err := rabbitmq.New(topology)
	if err != nil {
		return fmt.Errorf("PURCHASED_AMQP_URL: %w", err)
	}
	if s.config.runs(RoleConsumers) {
		for _, sub := range subscriptions {
			consumer := &outbox.Consumer{
				Name: sub.consumer, Pool: s.pool, Source: broker.Source(sub.queue()), Handle: sub.handle,
				Logger: s.log, Observe: s.observers.consumed,
			}
			s.observers.telemetry.Consumed(context.Background(), outbox.Batch{Consumer: sub.consumer})
			s.workers = append(s.workers, consumer.Run)
		}
	}
	if s.config.runs(RoleDispatcher) {
		config, publisher := s.config.dispatcher(), broker.Publisher()
		config.Logger, config.Observe = s.log, s.observers.published
		if s.dispatcher, err = outbox.NewDispatcher(s.pool, publisher, config); err != nil {
			return err
		}
		s.workers = append(s.workers, func(ctx context.Context) {
			defer publisher.Close()
			s.dispatcher.Run(ctx)
		})
	}
	return nil
}

func (s *Service) attempted(ctx context.Context, requests []purchase.Request, attempt txretry.Attempt) {
	if attempt.Outcome == txretry.Committed && s.dispatcher != nil {
		s.dispatcher.Nudge()
	}
	s.observers.attempted(ctx, requests, attempt)
}
