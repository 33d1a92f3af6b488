package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/purchased/purchased/internal/effects"
	"github.com/purchased/purchased/notifier"
)

var (
	consumerLag = prometheus.NewDesc("consumer_lag_seconds",
		"Age of the oldest event that is published and that the consumer has not handled.", []string{"consumer"}, nil)
	emailLag = prometheus.NewDesc("email_lag_seconds", "Age of the oldest receipt that waits for the mail server.", nil, nil)
)

// WatchLags adds gauges for what the reconcilers find.
func (t *Telemetry) WatchLags(reconcilers []*effects.Reconciler) {
	t.Registry.MustRegister(lags(reconcilers))
}

type lags []*effects.Reconciler

func (lags) Describe(to chan<- *prometheus.Desc) {
	to <- consumerLag
	to <- emailLag
}

func (l lags) Collect(to chan<- prometheus.Metric) {
	for _, reconciler := range l {
		lag, err := reconciler.Lag()
		if err != nil {
			continue // no figure is better than a stale one
		}
		name := reconciler.Effect().Name
		to <- prometheus.MustNewConstMetric(consumerLag, prometheus.GaugeValue, lag.Consumer.Seconds(), name)
		if name == notifier.EmailConsumer {
			to <- prometheus.MustNewConstMetric(emailLag, prometheus.GaugeValue, lag.Sender.Seconds())
		}
	}
}
