package service

import (
	"context"
	"fmt"

	"github.com/purchased/purchased/internal/effects"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/outbox/rabbitmq"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// Exchange is where every event is published.
const Exchange = "purchased.events"

// addPipeline adds the way from the outbox, through the broker, to the effects.
func (s *Service) addPipeline() error {
	smtp, err := s.config.Email.server()
	if err != nil {
		return err
	}
	templates, err := s.config.Receipts.Load()
	if err != nil {
		return err
	}
	workers := effects.Workers(effects.Setup{Pool: s.pool, Logger: s.log, SMTP: smtp, Templates: templates})
	// Trades always have our own queues. The other events are for whoever subscribes.
	topology := rabbitmq.Config{URLs: s.config.AMQPURLs, Exchange: Exchange, Optional: []string{"reward.*", "operation.*"}}
	for _, w := range workers {
		topology.Queues = append(topology.Queues, rabbitmq.Queue{Name: w.Queue(), Types: w.Types})
	}
	broker, err := rabbitmq.New(topology)
	if err != nil {
		return fmt.Errorf("PURCHASED_AMQP_URL: %w", err)
	}
	s.addStatus(workers, broker.Inspector())
	if s.config.runs(RoleConsumers) {
		for _, w := range workers {
			w.Consumer.Source, w.Consumer.Observe = broker.Source(w.Queue()), s.observers.consumed
			if w.Name == notifier.EmailConsumer {
				w.Sending.ObserveTry = s.observers.emailed
			}
			s.observers.telemetry.Consumed(context.Background(), outbox.Batch{Consumer: w.Name})
			s.workers = append(s.workers, w.Run)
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
