package e2e

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/purchased/purchased/e2e/harness"
)

// A spanReceiver is an OTLP/HTTP endpoint.
type spanReceiver struct {
	variable string
	mu       sync.Mutex
	spans    []*otlp.Span
}

func startSpanReceiver(t *testing.T) *spanReceiver {
	t.Helper()
	r := &spanReceiver{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var export collector.ExportTraceServiceRequest
		body, _ := io.ReadAll(request.Body)
		assert.Equal(t, "/v1/traces", request.URL.Path)
		assert.NoError(t, proto.Unmarshal(body, &export))
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, resource := range export.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				r.spans = append(r.spans, scope.Spans...)
			}
		}
	}))
	t.Cleanup(server.Close)
	r.variable = "OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL
	return r
}

// trace returns the spans whose trace id begins with prefix.
func (r *spanReceiver) trace(prefix string) []*otlp.Span {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.spans), func(span *otlp.Span) bool {
		return !strings.HasPrefix(hex.EncodeToString(span.TraceId), prefix)
	})
}

func spanAttribute(span *otlp.Span, key string) string {
	for _, attribute := range span.Attributes {
		if attribute.Key == key {
			return attribute.Value.GetStringValue()
		}
	}
	return ""
}

func TestOneTraceFollowsAPurchaseToEveryEffect(t *testing.T) {
	t.Parallel()
	receiver := startSpanReceiver(t)
	shop := startEmailShop(t, "smtp", receiver.variable)
	shop.system.Exec(`
		CREATE SEQUENCE tries;
		CREATE FUNCTION lose_once() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN
			IF nextval('tries') = 1 THEN RAISE serialization_failure; END IF;
			RETURN NULL;
		END $$;
		CREATE TRIGGER lose_once AFTER INSERT ON ledger EXECUTE FUNCTION lose_once()`)
	traceID, call := strings.Repeat("ab", 16), harness.Purchase("alice", "potion", "traced")
	call.Header = http.Header{"Traceparent": {"00-" + traceID + "-0123456789abcdef-01"}}
	id := shop.Do(call).Expect(http.StatusCreated).Text("purchase_id")
	shop.system.AwaitEffects()
	shop.drained(1)
	shop.Get("/healthz")
	assert.Equal(t, traceID, shop.Get("/purchases/"+id+"/trail").Text("trace_id"))
	require.Zero(t, shop.Stop())

	spans := map[string]*otlp.Span{}
	var names []string
	for _, span := range receiver.trace(traceID) {
		name := strings.TrimSpace(span.Name + " " + spanAttribute(span, "purchased.outcome"))
		spans[name], names = span, append(names, name)
	}
	require.ElementsMatch(t, []string{
		"POST /purchase", "transaction retried", "transaction committed", "send purchased.events published",
		"process purchased.mail applied", "process purchased.sales applied", "process purchased.email applied", "send email sent",
	}, names)
	request := spans["POST /purchase"]
	for name, span := range spans {
		if span != request {
			assert.Equal(t, request.SpanId, span.ParentSpanId, name)
		}
	}
	assert.Equal(t, "/purchase", spanAttribute(request, "http.route"))
	assert.Equal(t, "40001", spanAttribute(spans["transaction retried"], "db.response.status_code"))
	assert.Equal(t, id, spanAttribute(spans["process purchased.mail applied"], "messaging.message.id"))

	names = nil
	for _, span := range receiver.trace("") {
		names = append(names, span.Name)
	}
	assert.Contains(t, names, "GET /purchases/:purchase_id/trail")
	assert.NotContains(t, names, "GET /healthz")
}

func TestGroupedWorkIsLinkedToEachTraceAcrossProcesses(t *testing.T) {
	t.Parallel()
	receiver, system := startSpanReceiver(t), harness.New(t)
	api := system.StartWith([]string{receiver.variable}, "--roles=api")
	api.PutItem("potion", 0)
	var traceIDs []string
	for _, user := range []string{"alice", "bob"} {
		id := api.Buy(user, "potion").Expect(http.StatusCreated).Text("purchase_id")
		traceIDs = append(traceIDs, api.Get("/purchases/"+id+"/trail").Text("trace_id"))
	}
	workers := system.StartWith([]string{receiver.variable}, "--roles=dispatcher,consumers")
	system.AwaitEffects()
	require.Zero(t, workers.Stop())

	for _, traceID := range traceIDs {
		spans := receiver.trace(traceID)
		at := slices.IndexFunc(spans, func(span *otlp.Span) bool { return span.Name == "send purchased.events" })
		require.GreaterOrEqual(t, at, 0)
		require.Len(t, spans[at].Links, 1)
		group := receiver.trace(hex.EncodeToString(spans[at].Links[0].TraceId))
		require.Len(t, group, 1)
		var linked []string
		for _, link := range group[0].Links {
			linked = append(linked, hex.EncodeToString(link.TraceId))
		}
		assert.ElementsMatch(t, traceIDs, linked)
	}
}

func TestTracesAreExportedOnlyAsConfigured(t *testing.T) {
	t.Parallel()
	receiver, system := startSpanReceiver(t), harness.New(t)
	for _, off := range []string{"OTEL_SDK_DISABLED=true", "OTEL_TRACES_EXPORTER=none", "OTEL_TRACES_SAMPLER=always_off"} {
		shop := system.StartWith([]string{receiver.variable, off}, "--roles=api")
		shop.Credit("alice", 1)
		require.Zero(t, shop.Stop())
		assert.Empty(t, receiver.trace(""), off)
	}
	for _, bad := range []string{"OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_TRACES_EXPORTER=zipkin", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=no-scheme"} {
		command := system.Command("serve")
		command.Env = append(command.Env, receiver.variable, bad)
		output, err := command.CombinedOutput()
		require.Error(t, err)
		name, _, _ := strings.Cut(bad, "=")
		assert.Contains(t, string(output), name)
	}
}
