package outbox

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// MaxDataBytes bounds an event's data, and with it the memory of a batch.
	MaxDataBytes = 256 << 10
	// AMQP closes the connection over a longer message id or routing key.
	maxNameBytes = 255
)

// An Event is a fact that a transaction leaves for others to act on.
type Event struct {
	// ID is the dedup key: a consumer applies one ID once. Derive it from the
	// thing that happened, such as an order's id. At most 255 bytes.
	ID string
	// Type is the routing key, such as "order.placed". At most 255 bytes.
	Type string
	// Aggregate names the stream within which events are published in order.
	// Empty means unordered. At most 255 bytes.
	Aggregate string
	// Time is when it happened. Zero means the start of the transaction.
	Time time.Time
	// Data is one JSON value, of at most MaxDataBytes.
	Data []byte
	// TraceParent is a W3C traceparent, or empty.
	TraceParent string
}

// A Message is an event as the broker carries it. A [Source] needs to fill in only Body.
type Message struct {
	ID          string
	Type        string
	Aggregate   string
	TraceParent string
	Body        []byte // one CloudEvents 1.0 event in structured JSON
}

type cloudEvent struct {
	SpecVersion string         `json:"specversion"`
	ID          string         `json:"id"`
	Source      string         `json:"source"`
	Type        string         `json:"type"`
	Subject     string         `json:"subject,omitempty"`
	Time        time.Time      `json:"time"`
	ContentType string         `json:"datacontenttype"`
	TraceParent string         `json:"traceparent,omitempty"`
	Data        jsontext.Value `json:"data"`
}

func (e Event) validate() error {
	if e.ID == "" || e.Type == "" {
		return errors.New("an event needs an id and a type")
	}
	for _, name := range []string{e.ID, e.Type, e.Aggregate, e.TraceParent} {
		if len(name) > maxNameBytes || !utf8.ValidString(name) || strings.ContainsRune(name, 0) {
			return fmt.Errorf("an event's id, type, aggregate and traceparent must be text of at most %d bytes, not %.40q", maxNameBytes, name)
		}
	}
	if len(e.Data) > MaxDataBytes {
		return fmt.Errorf("the event's data is over the limit of %d bytes", MaxDataBytes)
	}
	return nil
}

// Encode returns the event as a dispatcher with this CloudEvents source sends it.
func (e Event) Encode(source string) (Message, error) {
	if err := e.validate(); err != nil {
		return Message{}, err
	}
	body, err := json.Marshal(&cloudEvent{
		SpecVersion: "1.0", ID: e.ID, Source: source, Type: e.Type, Subject: e.Aggregate,
		Time: e.Time.UTC(), ContentType: "application/json", TraceParent: e.TraceParent, Data: e.Data,
	})
	if err != nil {
		return Message{}, err
	}
	return Message{ID: e.ID, Type: e.Type, Aggregate: e.Aggregate, TraceParent: e.TraceParent, Body: body}, nil
}

func (m Message) decode() (Event, error) {
	var envelope cloudEvent
	if err := json.Unmarshal(m.Body, &envelope); err != nil {
		return Event{}, fmt.Errorf("the body is not a CloudEvent in JSON: %w", err)
	}
	if envelope.SpecVersion != "1.0" {
		return Event{}, fmt.Errorf("the body is not a CloudEvent 1.0: its specversion is %.20q", envelope.SpecVersion)
	}
	event := Event{ID: envelope.ID, Type: envelope.Type, Aggregate: envelope.Subject, Time: envelope.Time, Data: envelope.Data, TraceParent: envelope.TraceParent}
	if err := event.validate(); err != nil {
		return Event{}, err
	}
	event.TraceParent = cmp.Or(event.TraceParent, m.TraceParent)
	return event, nil
}
