package service

import (
	"context"
	"net/http"

	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// observers turns the parts' hooks into telemetry, so that they import none.
type observers struct {
	telemetry *metrics.Telemetry
}

func (s *Service) newObservers(context.Context) (*observers, error) {
	telemetry, err := metrics.NewTelemetry(s.backlog)
	return &observers{telemetry: telemetry}, err
}

func (o *observers) traceRequests(handler http.Handler) http.Handler { return handler }

func (o *observers) attempted(ctx context.Context, requests []purchase.Request, attempt txretry.Attempt) {
	o.telemetry.Attempted(ctx, len(requests), attempt)
}

func (o *observers) published(ctx context.Context, publications []outbox.Publication) {
	o.telemetry.Published(ctx, publications)
}

func (o *observers) consumed(ctx context.Context, batch outbox.Batch) {
	o.telemetry.Consumed(ctx, batch)
}

func (o *observers) close(context.Context) {}
