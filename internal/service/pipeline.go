package service

import (
	"context"
	"fmt"
	"time"

	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/internal/effects"
	"github.com/purchased/purchased/internal/feed"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/outbox/rabbitmq"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// Exchange is where every event is published.
const Exchange = "purchased.events"

// An event is in the feed this long after its commit, at most.
const feedInterval = 250 * time.Millisecond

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
	inspector := broker.Inspector()
	var reconcilers []*effects.Reconciler
	for _, w := range workers {
		// Every process measures the lag, so that one can report a consumer that is not running.
		reconciler := effects.NewReconciler(w.Effect, s.pool, s.config.OutboxRetention)
		reconcilers = append(reconcilers, reconciler)
		s.repeat("check the "+w.Name+" effect", func(ctx context.Context) (bool, error) {
			return reconciler.Step(database.WithShare(ctx, "reconcilers"))
		})
		if s.config.runs(RoleConsumers) {
			s.addConsumer(w, broker)
			reconciler.RepairWith(w, inspector.Inspect, s.observers.telemetry.Repaired)
		}
	}
	s.addStatus(reconcilers, inspector)
	s.repeat("number the feed", func(ctx context.Context) (bool, error) {
		more, err := feed.Number(ctx, s.pool)
		if !more && err == nil {
			rest(ctx, feedInterval)
		}
		return true, err
	})
	if s.config.runs(RoleDispatcher) {
		config, publisher := s.config.dispatcher(), broker.Publisher()
		config.Source, config.Logger, config.Observe = feed.Source, s.log, s.observers.published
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

func (s *Service) addConsumer(w effects.Worker, broker *rabbitmq.Broker) {
	w.Consumer.Source, w.Consumer.Observe = broker.Source(w.Queue()), s.observers.consumed
	if w.Name == notifier.EmailConsumer {
		w.Sending.ObserveTry = s.observers.emailed
	}
	s.observers.telemetry.Consumed(context.Background(), outbox.Batch{Consumer: w.Name})
	s.workers = append(s.workers, w.Run)
}

func (s *Service) attempted(ctx context.Context, requests []purchase.Request, attempt txretry.Attempt) {
	if attempt.Outcome == txretry.Committed && s.dispatcher != nil {
		s.dispatcher.Nudge()
	}
	s.observers.attempted(ctx, requests, attempt)
}
