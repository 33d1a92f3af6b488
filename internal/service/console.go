package service

import (
	"net/http"

	"github.com/purchased/purchased/internal/console"
)

func (s *Service) newConsole() http.Handler {
	if !s.config.runs(RoleAPI) {
		return nil
	}
	monitor := console.NewMonitor(s.observers.telemetry.Registry, s.backlog)
	s.workers = append(s.workers, monitor.Run)
	return console.New(console.Config{
		Office: s.office, Monitor: monitor, Status: s.status, Manual: s.build.Manual, Logger: s.log,
	})
}
