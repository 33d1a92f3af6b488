package service

import (
	"context"
	"fmt"
	"os"

	"github.com/purchased/purchased/internal/effects"
	"github.com/purchased/purchased/internal/status"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/outbox/rabbitmq"
)

// addStatus adds the monitor, with the checks that this process's roles allow.
func (s *Service) addStatus(reconcilers []*effects.Reconciler, inspector *rabbitmq.Inspector) {
	totals := &s.observers.telemetry.Totals
	checks := []status.Check{
		status.Database(s.writes), status.Outbox(s.pool), status.Campaigns(s.pool),
		status.Purchases(totals.Purchases.Load, totals.FailedPurchases.Load), status.Foreign(totals.Foreign.Load),
	}
	for _, effect := range effects.All {
		if effect.Name == notifier.EmailConsumer {
			checks = append(checks, status.Sender(s.pool, status.EmailBehind, effect.Name))
		} else if effect.Outside() {
			checks = append(checks, status.Sender(s.pool, status.ConsumerBehind, effect.Name))
		}
	}
	// A process with only the api role need not be able to reach the broker.
	if s.config.runs(RoleDispatcher) || s.config.runs(RoleConsumers) {
		checks = append(checks, status.Broker(inspector, reconcilers[0].Effect().Queue()))
		for _, reconciler := range reconcilers {
			checks = append(checks, status.Consumed(inspector, reconciler.Effect().Queue()))
		}
	}
	for _, reconciler := range reconcilers {
		checks = append(checks, status.Consumer(reconciler))
	}
	host, _ := os.Hostname() // only a label
	s.status = status.NewMonitor(s.pool, fmt.Sprintf("%s (process %d)", host, os.Getpid()), checks...)
	s.observers.telemetry.WatchLags(reconcilers)
	s.observers.telemetry.WatchStatus(s.status)
	s.workers = append(s.workers, func(ctx context.Context) {
		defer inspector.Close()
		s.status.Run(ctx)
	})
}
