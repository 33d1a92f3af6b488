package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.44.0"
	"go.opentelemetry.io/otel/trace"
)

// Tracing exports spans over OTLP.
type Tracing struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

// NewTracing follows the standard OTEL_* variables. It returns nil unless they ask for traces.
func NewTracing(ctx context.Context, version string, log *slog.Logger) (*Tracing, error) {
	if wanted, err := tracesWanted(); !wanted {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		log.Warn("cannot export traces", "code", "TRACE_EXPORT_FAILED", "error", err)
	}))
	identity, err := resource.New(ctx, resource.WithAttributes(semconv.ServiceName("purchased"), semconv.ServiceVersion(version)),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("set up the export of traces: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(identity))
	return &Tracing{provider: provider, tracer: provider.Tracer("purchased")}, nil
}

// tracesWanted refuses what the exporter would silently replace with a default.
func tracesWanted() (bool, error) {
	exporter := strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER"))
	endpointName, endpoint := otlpSetting("ENDPOINT")
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || exporter == "none" || exporter == "" && endpoint == "" {
		return false, nil
	}
	if cmp.Or(exporter, "otlp") != "otlp" {
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER=%s is not supported; use otlp or none", exporter)
	}
	if name, protocol := otlpSetting("PROTOCOL"); protocol != "" && protocol != "http/protobuf" && protocol != "http/json" {
		return false, fmt.Errorf("%s=%s is not supported; use http/protobuf or http/json, usually on port 4318", name, protocol)
	}
	if parsed, err := url.Parse(endpoint); endpoint != "" && (err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https") {
		return false, fmt.Errorf("%s must be an http or https URL, such as http://localhost:4318", endpointName)
	}
	return true, nil
}

// otlpSetting prefers the variable for traces to the one for all signals.
func otlpSetting(suffix string) (name, value string) {
	if name = "OTEL_EXPORTER_OTLP_TRACES_" + suffix; os.Getenv(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + suffix
	}
	return name, strings.TrimSpace(os.Getenv(name))
}

// Requests gives each request a span, named after the Pattern that the router sets on it.
func (t *Tracing) Requests(router http.Handler) http.Handler {
	return otelhttp.NewHandler(otelhttp.RouteMiddleware(router), "", otelhttp.WithRouteTracking(), otelhttp.WithFilter(worthTracing),
		otelhttp.WithTracerProvider(t.provider), otelhttp.WithPropagators(propagation.TraceContext{}))
}

// Polling would bury the requests that matter.
func worthTracing(r *http.Request) bool {
	path := r.URL.Path
	return path != "/healthz" && path != "/readyz" && path != "/metrics" && !strings.HasPrefix(path, "/console")
}

// Close exports the spans that are waiting.
func (t *Tracing) Close(ctx context.Context) {
	if err := t.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}
