package service

import (
	"context"
	"time"

	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/outbox"
)

const (
	upkeepInterval = time.Second
	upkeepTimeout  = 30 * time.Second
	// A look takes a millisecond, unless its own link has gone silent.
	watchdogTimeout = 5 * time.Second
	// Small enough that a batch never holds up the work beside it.
	pruneBatch = 5000
)

// addUpkeep gives each role the tidying of what it leaves behind.
func (s *Service) addUpkeep() {
	s.addWatchdog()
	if s.config.runs(RoleAPI) {
		s.repeat("fold sales", func(ctx context.Context) (bool, error) { return false, s.shop.FoldSales(ctx) })
		s.repeat("sum the ledger for reports", func(ctx context.Context) (bool, error) { return metrics.RollUp(ctx, s.pool) })
	}
	if s.config.runs(RoleAPI) && s.config.RefusalRetention > 0 {
		s.repeat("prune refusals", func(ctx context.Context) (bool, error) {
			pruned, err := s.shop.PruneRefusals(ctx, s.config.RefusalRetention, pruneBatch)
			return pruned == pruneBatch, err
		})
	}
	if s.config.runs(RoleDispatcher) {
		s.repeat("prune finished events", func(ctx context.Context) (bool, error) {
			pruned, err := outbox.Prune(ctx, s.pool, s.config.OutboxRetention, pruneBatch)
			return pruned == pruneBatch, err
		})
	}
}

// addWatchdog uses the writers' pool, where every wait is short. The shared one
// may be full of work that waits for the very session that is stuck.
func (s *Service) addWatchdog() {
	watchdog := &database.Watchdog{Pool: s.writes}
	s.repeat("end stuck sessions", func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, watchdogTimeout)
		defer cancel()
		ended, err := watchdog.Look(ctx)
		if len(ended) > 0 {
			s.log.WarnContext(ctx, "ended database sessions whose instance went silent in a transaction", "code", "STUCK_SESSION_ENDED", "pids", ended)
		}
		return false, err
	})
}

// repeat adds a worker that calls step every second, and at once while it has more to do.
func (s *Service) repeat(name string, step func(context.Context) (more bool, err error)) {
	s.workers = append(s.workers, func(ctx context.Context) {
		for ctx.Err() == nil {
			stepCtx, cancel := context.WithTimeout(ctx, upkeepTimeout)
			more, err := step(stepCtx)
			cancel()
			if err != nil && ctx.Err() == nil {
				s.log.WarnContext(ctx, "background work failed and will be tried again", "code", "UPKEEP_FAILED", "work", name, "error", err)
			}
			if err != nil || !more {
				rest(ctx, upkeepInterval)
			}
		}
	})
}

func rest(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}
