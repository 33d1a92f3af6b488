package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/purchased/purchased/notifier"
)

// EmailTries counts the tries at sending a receipt.
type EmailTries struct{ byOutcome *prometheus.CounterVec }

// NewEmailTries adds the counter to the telemetry, with every series at zero.
func NewEmailTries(t *Telemetry) EmailTries {
	byOutcome := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "email_tries_total", Help: "Tries at sending an e-mail receipt, by outcome.",
	}, []string{"outcome"})
	for _, outcome := range []notifier.EmailOutcome{
		notifier.EmailSent, notifier.EmailWithdrawn, notifier.EmailPostponed, notifier.EmailDeferred, notifier.EmailFailed,
	} {
		byOutcome.WithLabelValues(string(outcome))
	}
	t.Registry.MustRegister(byOutcome)
	return EmailTries{byOutcome}
}

// Count adds one try.
func (e EmailTries) Count(try notifier.EmailTry) {
	e.byOutcome.WithLabelValues(string(try.Outcome)).Inc()
}
