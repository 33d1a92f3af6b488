package service

import (
	"net/http"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/console"
)

func (s *Service) newConsole() http.Handler {
	if !s.config.runs(RoleAPI) {
		return nil
	}
	monitor := console.NewMonitor(s.observers.telemetry.Registry, s.backlog)
	s.workers = append(s.workers, monitor.Run)
	return console.New(console.Config{
		Pool: s.pool, Shop: s.shop, Campaigns: campaign.NewStore(s.pool), Monitor: monitor,
		OperatorTokens: s.config.OperatorTokens, Logger: s.log,
	})
}
