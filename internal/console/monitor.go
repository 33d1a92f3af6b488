package console

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/purchased/purchased/internal/telemetry"
	"github.com/purchased/purchased/outbox"
)

const (
	sampleInterval = 2 * time.Second
	samplesKept    = int(5*time.Minute/sampleInterval) + 1
)

// A sample is this instance's counters, and the database's backlog, at one moment.
type sample struct {
	at                                      time.Time
	purchases, retries, applied, duplicates float64
	backlog                                 outbox.Backlog
	backlogKnown                            bool
}

// A Monitor remembers the last few minutes, so that an operator who arrives
// after the trouble began can see it begin.
type Monitor struct {
	registry prometheus.Gatherer
	backlog  *telemetry.BacklogSampler

	mu      sync.Mutex
	samples []sample
}

// NewMonitor returns a monitor, which is empty until it is run.
func NewMonitor(registry prometheus.Gatherer, backlog *telemetry.BacklogSampler) *Monitor {
	return &Monitor{registry: registry, backlog: backlog}
}

// Run takes samples until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	ticker := time.NewTicker(sampleInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		taken := m.take()
		m.mu.Lock()
		m.samples = append(m.samples[max(0, len(m.samples)+1-samplesKept):], taken)
		m.mu.Unlock()
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

func (m *Monitor) history() []sample {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.samples)
}

func (m *Monitor) take() (s sample) {
	s.backlog, s.backlogKnown = m.backlog.Recent()
	families, _ := m.registry.Gather() // a collector that fails leaves the others' figures whole
	s.at = time.Now()
	for _, family := range families {
		for _, series := range family.GetMetric() {
			switch family.GetName() {
			case "http_server_request_duration_seconds":
				if labelled(series, "http_route", "/purchase") && labelled(series, "http_response_status_code", "201") {
					s.purchases += float64(series.GetHistogram().GetSampleCount())
				}
			case "transaction_attempts_total":
				if labelled(series, "outcome", "retried") {
					s.retries += series.GetCounter().GetValue()
				}
			case "consumer_effects_applied_total":
				s.applied += series.GetCounter().GetValue()
			case "consumer_duplicates_dropped_total":
				s.duplicates += series.GetCounter().GetValue()
			}
		}
	}
	return s
}

func labelled(series *dto.Metric, name, value string) bool {
	return slices.ContainsFunc(series.GetLabel(), func(label *dto.LabelPair) bool {
		return label.GetName() == name && label.GetValue() == value
	})
}
