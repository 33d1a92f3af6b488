package telemetry

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/purchased/purchased/internal/status"
)

// WatchStatus adds a gauge for each code of the status.
func (t *Telemetry) WatchStatus(monitor *status.Monitor) {
	for _, code := range status.Codes {
		t.Registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "status_problem", Help: "1 while the status has this problem.", ConstLabels: prometheus.Labels{"code": string(code)},
		}, func() float64 {
			if slices.ContainsFunc(monitor.Current().Problems, func(problem status.Problem) bool { return problem.Code == code }) {
				return 1
			}
			return 0
		}))
	}
}
