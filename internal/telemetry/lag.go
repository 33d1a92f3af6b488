package telemetry

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

const (
	lagInterval = 5 * time.Second
	lagTimeout  = 3 * time.Second
)

// Finding the oldest unhandled event would read the whole ledger. Queues are
// first in, first out, so the last trade before each of these ages tells enough.
var probeAges = []time.Duration{0, time.Minute, 10 * time.Minute}

// A probe counts if it has left the outbox, and is neither handled, parked nor
// skipped. CASE keeps the dearer look-ups for those without a marker.
const consumerLagSQL = `
WITH probes AS MATERIALIZED (
    SELECT entry_id::text COLLATE "C" AS id, user_id, created_at FROM unnest($1::uuid[]) AS bound,
    LATERAL (SELECT * FROM (SELECT entry_id, user_id, created_at, kind FROM ledger
                            WHERE entry_id < bound ORDER BY entry_id DESC LIMIT 10000) recent
             WHERE kind IN ('purchase', 'refund') LIMIT 1) trade)
SELECT name, (
    SELECT greatest(extract(epoch FROM now() - min(created_at)), 0)::float8 FROM probes
    WHERE CASE WHEN created_at < since OR (SELECT true FROM outbox_handled WHERE consumer = name AND event_id = probes.id) THEN false
          ELSE coalesce((SELECT false FROM outbox_events WHERE aggregate = user_id AND event_id = probes.id LIMIT 1),
                        (SELECT false FROM outbox_parked WHERE event_id = probes.id AND consumer = name AND NOT redriven LIMIT 1),
                        (SELECT false FROM outbox_actions WHERE event_id = probes.id AND action = 'skip' AND consumer IN ('', name) LIMIT 1),
                        true) END)
FROM unnest($2::text[], $3::timestamptz[]) AS watched (name, since)`

// A LagWatch measures from the database how far behind the consumers are, so
// that any process can report a consumer that is not running at all.
type LagWatch struct {
	pool      *pgxpool.Pool
	consumers []string
	since     []time.Time // for each consumer, the start of the trades that it owes an effect
	withEmail bool

	consumerLag, emailLag *prometheus.GaugeVec
}

// NewLagWatch adds the gauges to the telemetry. Call Run next.
func NewLagWatch(t *Telemetry, pool *pgxpool.Pool, withEmail bool) *LagWatch {
	w := &LagWatch{
		pool: pool, withEmail: withEmail, consumers: []string{notifier.MailConsumer, metrics.SalesConsumer}, since: make([]time.Time, 2),
		consumerLag: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "consumer_lag_seconds", Help: "Age of the oldest sampled event that is published and that the consumer has not handled.",
		}, []string{"consumer"}),
		emailLag: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "email_lag_seconds", Help: "Age of the oldest receipt that waits for the mail server.",
		}, nil),
	}
	if withEmail {
		// Earlier trades may date from before e-mail was turned on.
		w.consumers, w.since = append(w.consumers, notifier.EmailConsumer), append(w.since, time.Now())
	}
	t.Registry.MustRegister(w.consumerLag, w.emailLag)
	return w
}

// Run measures until ctx ends.
func (w *LagWatch) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if w.measure(ctx) != nil {
			// The database is away, which others log: no figure is better than a stale one.
			w.consumerLag.Reset()
			w.emailLag.Reset()
		}
		select {
		case <-time.After(lagInterval):
		case <-ctx.Done():
		}
	}
}

func (w *LagWatch) measure(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lagTimeout)
	defer cancel()
	bounds := make([]purchase.EntryID, len(probeAges))
	for i, age := range probeAges {
		bounds[i] = purchase.FirstIDAt(time.Now().Add(-age))
	}
	var consumer string
	var seconds float64
	rows, _ := w.pool.Query(ctx, consumerLagSQL, bounds, w.consumers, w.since)
	_, err := pgx.ForEachRow(rows, []any{&consumer, &seconds}, func() error {
		w.consumerLag.WithLabelValues(consumer).Set(seconds)
		return nil
	})
	if err != nil || !w.withEmail {
		return err
	}
	lag, _, err := outbox.SenderLag(ctx, w.pool, notifier.EmailConsumer)
	if err == nil {
		w.emailLag.WithLabelValues().Set(lag.Seconds())
	}
	return err
}
