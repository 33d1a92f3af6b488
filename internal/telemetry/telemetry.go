// Package telemetry sets up the service's own metrics and traces.
package telemetry

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/txretry"
)

var secondsBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}

// Telemetry holds one process's OpenTelemetry metrics. Anyone may read them, so
// they carry no ids and no revenue.
type Telemetry struct {
	// Registry has everything that Handler serves.
	Registry *prometheus.Registry
	// Backlog is the source of the outbox's gauges.
	Backlog *BacklogSampler
	// Totals are for the status, which cannot afford to gather every metric.
	Totals struct{ Purchases, FailedPurchases, Foreign atomic.Int64 }

	attempts, published, applied, duplicates, foreign, repaired, emails metric.Int64Counter
	groupSize                                                           metric.Int64Histogram
	effectLatency, requestDuration                                      metric.Float64Histogram
	requestLabels                                                       sync.Map // by requestKind: building them costs more than recording
}

// NewTelemetry sets up the metrics, with outbox gauges read from backlog.
func NewTelemetry(backlog *BacklogSampler) (*Telemetry, error) {
	t := &Telemetry{Registry: prometheus.NewRegistry(), Backlog: backlog}
	t.Registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	exporter, err := otelprometheus.New(otelprometheus.WithRegisterer(t.Registry), otelprometheus.WithoutScopeInfo(), otelprometheus.WithoutTargetInfo())
	if err != nil {
		return nil, err
	}
	meter := sdkmetric.NewMeterProvider(sdkmetric.WithReader(exporter)).Meter("purchased")

	var failures error
	counter := func(name, description string) metric.Int64Counter {
		instrument, err := meter.Int64Counter(name, metric.WithDescription(description))
		failures = errors.Join(failures, err)
		return instrument
	}
	seconds := func(name, description string) metric.Float64Histogram {
		instrument, err := meter.Float64Histogram(name, metric.WithDescription(description), metric.WithUnit("s"), metric.WithExplicitBucketBoundaries(secondsBuckets...))
		failures = errors.Join(failures, err)
		return instrument
	}
	t.attempts = counter("transaction.attempts", "Attempts at the shop's transactions, by outcome.")
	t.published = counter("outbox.publisher.published.total", "Tries at publishing an event, by outcome.")
	t.applied = counter("consumer.effects.applied", "Events whose effect was applied, by consumer.")
	t.duplicates = counter("consumer.duplicates.dropped", "Deliveries of events that had been applied already, by consumer.")
	t.foreign = counter("consumer.foreign.dropped", "Deliveries of events that this database did not commit, by consumer.")
	t.repaired = counter("consumer.effects.repaired", "Effects that were made from the ledger because the broker lost their events, by consumer.")
	t.emails = counter("email.tries", "Tries at sending an e-mail receipt, by outcome.")
	t.effectLatency = seconds("consumer.effect.latency", "From an event's transaction to the commit of its effect.")
	t.requestDuration = seconds("http.server.request.duration", "Time to answer an HTTP request.")
	t.groupSize, err = meter.Int64Histogram("transaction.group.size", metric.WithDescription("Requests in each committed transaction."),
		metric.WithExplicitBucketBoundaries(1, 2, 4, 8, 16, 32, 64, 128, 256))
	if err := errors.Join(failures, err, observeBacklog(meter, backlog)); err != nil {
		return nil, err
	}
	// Series that begin at zero let an alert see their first rise.
	for _, outcome := range []txretry.Outcome{txretry.Committed, txretry.Retried, txretry.Exhausted, txretry.Unknown, txretry.Failed} {
		t.attempts.Add(context.Background(), 0, labelled("outcome", string(outcome)))
	}
	for _, outcome := range []outbox.Outcome{outbox.Sent, outbox.Withdrawn, outbox.Postponed, outbox.Deferred, outbox.GivenUp} {
		t.emails.Add(context.Background(), 0, labelled("outcome", string(outcome)))
	}
	t.Published(context.Background(), nil)
	return t, nil
}

func observeBacklog(meter metric.Meter, sampler *BacklogSampler) error {
	size, sizeErr := meter.Int64ObservableGauge("outbox.pending.size", metric.WithDescription("Unfinished events, by status; dead includes parked messages."))
	lag, lagErr := meter.Float64ObservableGauge("outbox.publisher.lag", metric.WithDescription("Age of the oldest unpublished event."), metric.WithUnit("s"))
	_, err := meter.RegisterCallback(func(_ context.Context, observer metric.Observer) error {
		backlog, known := sampler.Recent()
		if !known {
			return nil // the database is away: no figure is better than a stale one
		}
		for status, count := range map[outbox.Status]int64{
			outbox.Pending: backlog.Pending, outbox.InFlight: backlog.InFlight, outbox.Failed: backlog.Failed, outbox.Dead: backlog.Dead,
		} {
			observer.ObserveInt64(size, count, labelled("status", strings.ToLower(string(status))))
		}
		observer.ObserveFloat64(lag, backlog.OldestAgeSeconds)
		return nil
	}, size, lag)
	return errors.Join(sizeErr, lagErr, err)
}

func labelled(key, value string) metric.MeasurementOption {
	return metric.WithAttributeSet(attribute.NewSet(attribute.String(key, value)))
}

// Handler serves the metrics in Prometheus's format.
func (t *Telemetry) Handler() http.Handler {
	return promhttp.HandlerFor(t.Registry, promhttp.HandlerOpts{})
}

// Attempted counts an attempt at the transaction of a group of requests.
func (t *Telemetry) Attempted(ctx context.Context, groupSize int, attempt txretry.Attempt) {
	t.attempts.Add(ctx, 1, labelled("outcome", string(attempt.Outcome)))
	if attempt.Outcome == txretry.Committed {
		t.groupSize.Record(ctx, int64(groupSize))
	}
}

var publicationOutcomes = map[outbox.Status]string{
	outbox.Published: "published", outbox.Pending: "unconfirmed", outbox.Failed: "failed", outbox.Dead: "dead",
}

// Published counts a dispatcher's tries.
func (t *Telemetry) Published(ctx context.Context, publications []outbox.Publication) {
	counts := map[outbox.Status]int64{}
	for i := range publications {
		counts[publications[i].Status]++
	}
	for status, outcome := range publicationOutcomes {
		t.published.Add(ctx, counts[status], labelled("outcome", outcome))
	}
}

// Consumed counts a consumer's batch. An empty one starts the consumer's series.
func (t *Telemetry) Consumed(ctx context.Context, batch outbox.Batch) {
	consumer := labelled("consumer", batch.Consumer)
	t.applied.Add(ctx, int64(len(batch.Applied)), consumer)
	t.duplicates.Add(ctx, int64(batch.Duplicates), consumer)
	t.Totals.Foreign.Add(int64(len(batch.Foreign)))
	t.repaired.Add(ctx, 0, consumer)
	t.foreign.Add(ctx, int64(len(batch.Foreign)), consumer)
	now, options := time.Now(), []metric.RecordOption{consumer}
	for i := range batch.Applied {
		t.effectLatency.Record(ctx, max(now.Sub(batch.Applied[i].Time), 0).Seconds(), options...)
	}
}

// Repaired counts effects that were made from the ledger.
func (t *Telemetry) Repaired(ctx context.Context, consumer string, effects int) {
	t.repaired.Add(ctx, int64(effects), labelled("consumer", consumer))
}

// Emailed counts a try at sending a receipt.
func (t *Telemetry) Emailed(ctx context.Context, try outbox.Try) {
	t.emails.Add(ctx, 1, labelled("outcome", string(try.Outcome)))
}

// Served times an HTTP request. Route is its pattern, never its path.
func (t *Telemetry) Served(ctx context.Context, method, route string, status int, took time.Duration) {
	if route == "/purchase" {
		if t.Totals.Purchases.Add(1); status >= http.StatusInternalServerError {
			t.Totals.FailedPurchases.Add(1)
		}
	}
	kind := requestKind{method, route, status}
	labels, known := t.requestLabels.Load(kind)
	if !known {
		labels = []metric.RecordOption{metric.WithAttributes(
			attribute.String("http.request.method", method),
			attribute.Int("http.response.status_code", status),
			attribute.String("http.route", route),
		)}
		t.requestLabels.Store(kind, labels)
	}
	t.requestDuration.Record(ctx, took.Seconds(), labels.([]metric.RecordOption)...)
}

type requestKind struct {
	method, route string
	status        int
}
