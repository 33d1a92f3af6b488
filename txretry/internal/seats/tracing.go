package seats

import (
	"context"

	"github.com/exaring/otelpgx"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/otel/trace"
)

// OpenTraced returns a pool whose statements are spans, in a Run or outside one.
func OpenTraced(ctx context.Context, url string, traces trace.TracerProvider) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.ConnConfig.Tracer = otelpgx.NewTracer(otelpgx.WithTracerProvider(traces))
	return pgxpool.NewWithConfig(ctx, config)
}
