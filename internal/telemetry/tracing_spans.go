package telemetry

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.44.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

const outcomeKey = attribute.Key("purchased.outcome")

// A step is work that has just ended, done for one request or for many at once.
type step struct {
	name       string
	kind       trace.SpanKind
	attributes []attribute.KeyValue
	// sizeKey says, on the span of a whole group, how many shares it had.
	sizeKey attribute.Key
	shares  []share
}

// A share is one request's part in a step.
type share struct {
	traceParent string
	started     time.Time
	attributes  []attribute.KeyValue
	outcome     string
	err         error
}

// Attempted records an attempt at the transaction of a group of requests.
func (t *Tracing) Attempted(requests []purchase.Request, attempt txretry.Attempt) {
	s := step{name: "transaction", kind: trace.SpanKindClient, sizeKey: "purchased.group.size", attributes: []attribute.KeyValue{
		semconv.DBSystemNamePostgreSQL, semconv.DBOperationName("transaction"), attribute.Int("purchased.attempt", attempt.Number),
	}}
	if refusal := new(pgconn.PgError); errors.As(attempt.Err, &refusal) {
		s.attributes = append(s.attributes, semconv.DBResponseStatusCode(refusal.Code))
	}
	for _, request := range requests {
		s.shares = append(s.shares, share{traceParent: request.TraceParent, started: attempt.Started, outcome: string(attempt.Outcome), err: attempt.Err})
	}
	t.record(s)
}

// Published records a dispatcher's tries, in the order in which it made them.
func (t *Tracing) Published(exchange string, publications []outbox.Publication) {
	s := messagingStep("send", exchange, trace.SpanKindProducer, semconv.MessagingOperationTypeSend)
	for _, p := range publications {
		s.shares = append(s.shares, eventShare(p.Event, p.Started, publicationOutcomes[p.Status], p.Err))
	}
	t.record(s)
}

// Consumed records the effects that a consumer applied.
func (t *Tracing) Consumed(queue string, batch outbox.Batch) {
	s := messagingStep("process", queue, trace.SpanKindConsumer, semconv.MessagingOperationTypeProcess)
	for _, event := range batch.Applied {
		s.shares = append(s.shares, eventShare(event, batch.Started, "applied", nil))
	}
	t.record(s)
}

// Emailed records a try at sending a receipt. The error stays out, as the
// server's reply may hold the user's address.
func (t *Tracing) Emailed(try outbox.Try) {
	sent := share{traceParent: try.Event.TraceParent, started: try.Started, outcome: string(try.Outcome)}
	if try.Err != nil {
		sent.err = errors.New("not sent; the log has the cause")
	}
	t.record(step{name: "send email", kind: trace.SpanKindClient, shares: []share{sent}, attributes: []attribute.KeyValue{
		semconv.NetworkProtocolName("smtp"), semconv.CloudEventsEventID(try.Event.ID),
	}})
}

func messagingStep(operation, destination string, kind trace.SpanKind, operationType attribute.KeyValue) step {
	return step{name: operation + " " + destination, kind: kind, sizeKey: semconv.MessagingBatchMessageCountKey, attributes: []attribute.KeyValue{
		semconv.MessagingSystemRabbitMQ, semconv.MessagingOperationName(operation), operationType, semconv.MessagingDestinationName(destination),
	}}
}

func eventShare(event outbox.Event, started time.Time, outcome string, err error) share {
	return share{traceParent: event.TraceParent, started: started, outcome: outcome, err: err, attributes: []attribute.KeyValue{
		semconv.MessagingMessageID(event.ID), semconv.MessagingRabbitMQDestinationRoutingKey(event.Type),
	}}
}

// record gives each share a span in its request's trace, so that the trace is
// whole by itself. Grouped work also gets a span of its own, linked both ways.
func (t *Tracing) record(s step) {
	ended, kind := trace.WithTimestamp(time.Now()), trace.WithSpanKind(s.kind)
	var (
		spans []trace.Span
		links []trace.Link
	)
	for _, part := range s.shares {
		parent := propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{"traceparent": part.traceParent})
		if !trace.SpanContextFromContext(parent).IsValid() {
			continue
		}
		_, span := t.tracer.Start(parent, s.name, kind, trace.WithTimestamp(part.started))
		if !span.IsRecording() {
			continue
		}
		span.SetAttributes(slices.Concat(s.attributes, part.attributes, []attribute.KeyValue{outcomeKey.String(part.outcome)})...)
		if part.err != nil {
			span.SetAttributes(semconv.ErrorTypeKey.String(part.outcome))
			span.SetStatus(codes.Error, part.err.Error())
		}
		spans, links = append(spans, span), append(links, trace.Link{SpanContext: span.SpanContext()})
	}
	var group trace.SpanContext
	if len(s.shares) > 1 && len(spans) > 0 {
		_, span := t.tracer.Start(context.Background(), s.name, kind, trace.WithTimestamp(s.shares[0].started),
			trace.WithLinks(links...), trace.WithAttributes(s.attributes...), trace.WithAttributes(s.sizeKey.Int(len(s.shares))))
		span.End(ended)
		group = span.SpanContext()
	}
	for _, span := range spans {
		if group.IsSampled() {
			span.AddLink(trace.Link{SpanContext: group})
		}
		span.End(ended)
	}
}
