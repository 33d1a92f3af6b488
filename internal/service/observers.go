package service

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/purchased/purchased/internal/effects"
	"github.com/purchased/purchased/internal/telemetry"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// The last spans are not worth a slow shutdown.
const flushTimeout = 3 * time.Second

// observers turns the parts' hooks into telemetry, so that they import none.
type observers struct {
	telemetry *telemetry.Telemetry
	tracing   *telemetry.Tracing // nil unless configured
	log       *slog.Logger

	foreignLogged atomic.Int64 // in tens of seconds
}

func (s *Service) newObservers(ctx context.Context) (*observers, error) {
	meters, err := telemetry.NewTelemetry(s.backlog)
	if err != nil {
		return nil, err
	}
	tracing, err := telemetry.NewTracing(ctx, s.build.Version, s.log)
	return &observers{telemetry: meters, tracing: tracing, log: s.log}, err
}

func (o *observers) traceRequests(handler http.Handler) http.Handler {
	if o.tracing == nil {
		return handler
	}
	return o.tracing.Requests(handler)
}

func (o *observers) attempted(ctx context.Context, requests []purchase.Request, attempt txretry.Attempt) {
	o.telemetry.Attempted(ctx, len(requests), attempt)
	if o.tracing != nil {
		o.tracing.Attempted(requests, attempt)
	}
}

func (o *observers) published(ctx context.Context, publications []outbox.Publication) {
	o.telemetry.Published(ctx, publications)
	if o.tracing != nil {
		o.tracing.Published(Exchange, publications)
	}
}

func (o *observers) consumed(ctx context.Context, batch outbox.Batch) {
	o.telemetry.Consumed(ctx, batch)
	// A shared virtual host brings such a batch many times a second.
	if now := time.Now().Unix() / 10; len(batch.Foreign) > 0 && o.foreignLogged.Swap(now) != now {
		o.log.WarnContext(ctx, "dropped events that this database did not commit; does another shop use this virtual host, or was the database restored?",
			"code", "FOREIGN_EVENTS", "consumer", batch.Consumer, "event", batch.Foreign[0].ID)
	}
	if o.tracing != nil {
		o.tracing.Consumed(effects.Queue(batch.Consumer), batch)
	}
}

func (o *observers) emailed(ctx context.Context, try outbox.Try) {
	o.telemetry.Emailed(ctx, try)
	if o.tracing != nil {
		o.tracing.Emailed(try)
	}
}

func (o *observers) close(ctx context.Context) {
	if o.tracing != nil {
		ctx, cancel := context.WithTimeout(ctx, flushTimeout)
		defer cancel()
		o.tracing.Close(ctx)
	}
}
