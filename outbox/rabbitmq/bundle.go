package rabbitmq

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/purchased/purchased/outbox"
)

// Quorum queues cost per message, so we batch. The queues that a Source reads get
// bundles: CloudEvents JSON batches, each of one type, through an exchange of their own.
const (
	bundleExchangeSuffix = ".bundles"
	bundleContentType    = "application/cloudevents-batch+json"
	eventContentType     = "application/cloudevents+json"
	traceParentHeader    = "traceparent"

	// Only a bundle of one event is larger.
	bundleBytes = 64 << 10
)

// A parcel is one AMQP message, carrying the messages at some positions of a batch.
type parcel struct {
	address
	publishing amqp.Publishing
	positions  []int
}

// An address is enough to tell which parcel the broker returned.
type address struct{ exchange, routingKey, messageID string }

func (b *Broker) bundleExchange() string { return b.config.Exchange + bundleExchangeSuffix }

func (b *Broker) hasQueueFor(eventType string) bool {
	return slices.ContainsFunc(b.config.Queues, func(queue Queue) bool { return anyMatches(queue.Types, eventType) })
}

func anyMatches(patterns []string, eventType string) bool {
	words := strings.Split(eventType, ".")
	return slices.ContainsFunc(patterns, func(pattern string) bool { return topicMatches(strings.Split(pattern, "."), words) })
}

// topicMatches follows a topic exchange: * stands for one word, and # for any number.
func topicMatches(pattern, words []string) bool {
	switch {
	case len(pattern) == 0:
		return len(words) == 0
	case pattern[0] == "#":
		return topicMatches(pattern[1:], words) || len(words) > 0 && topicMatches(pattern, words[1:])
	default:
		return len(words) > 0 && (pattern[0] == "*" || pattern[0] == words[0]) && topicMatches(pattern[1:], words[1:])
	}
}

func (b *Broker) single(messages []outbox.Message, position int) parcel {
	message := messages[position]
	publishing := amqp.Publishing{DeliveryMode: amqp.Persistent, ContentType: eventContentType, MessageId: message.ID, Body: message.Body}
	if message.TraceParent != "" {
		publishing.Headers = amqp.Table{traceParentHeader: message.TraceParent}
	}
	return parcel{address{b.config.Exchange, message.Type, message.ID}, publishing, []int{position}}
}

// bundles packs as many of the pending messages as can be in flight at once. All
// that it takes of one aggregate share a bundle, so they arrive or fail together.
func (b *Broker) bundles(messages []outbox.Message, pending []int) []parcel {
	const closed = -1
	var (
		parcels []parcel
		sizes   []int
		open    = map[string]int{}                   // by type, the bundle that is being filled
		joined  = make(map[string]int, len(pending)) // by aggregate, the bundle that it is in
	)
	for _, position := range pending {
		message := &messages[position]
		fits := func(n int) bool {
			return parcels[n].routingKey == message.Type && sizes[n]+len(message.Body) <= bundleBytes
		}
		n, found := joined[message.Aggregate]
		if found && (n == closed || !fits(n)) {
			joined[message.Aggregate] = closed
			continue
		}
		if !found {
			if n, found = open[message.Type]; !found || !fits(n) {
				n, open[message.Type] = len(parcels), len(parcels)
				parcels, sizes = append(parcels, parcel{address: address{b.bundleExchange(), message.Type, message.ID}}), append(sizes, 1)
			}
			if message.Aggregate != "" {
				joined[message.Aggregate] = n
			}
		}
		parcels[n].positions, sizes[n] = append(parcels[n].positions, position), sizes[n]+len(message.Body)+1
	}
	for n := range parcels {
		body := append(make([]byte, 0, sizes[n]), '[')
		for _, position := range parcels[n].positions {
			body = append(append(body, messages[position].Body...), ',')
		}
		body[len(body)-1] = ']'
		parcels[n].publishing = amqp.Publishing{DeliveryMode: amqp.Persistent, ContentType: bundleContentType, MessageId: parcels[n].messageID, Body: body}
	}
	return parcels
}

// unpack appends a delivery's events. Anything but a sound bundle is passed on
// whole, for the consumer to apply or to park.
func unpack(batch []outbox.Message, delivery *amqp.Delivery) []outbox.Message {
	if delivery.ContentType == bundleContentType {
		if messages := split(delivery.Body); len(messages) > 0 {
			return append(batch, messages...)
		}
	}
	traceParent, _ := delivery.Headers[traceParentHeader].(string)
	return append(batch, outbox.Message{TraceParent: traceParent, Body: delivery.Body})
}

// split returns a JSON array's elements without copying them, or nil.
func split(bundle []byte) (messages []outbox.Message) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(bundle), jsontext.AllowDuplicateNames(true))
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '[' {
		return nil
	}
	for decoder.PeekKind() != ']' {
		body, err := decoder.ReadValue()
		if err != nil {
			return nil
		}
		end := int(decoder.InputOffset())
		messages = append(messages, outbox.Message{Body: bundle[end-len(body) : end]})
	}
	if string(bytes.TrimSpace(bundle[decoder.InputOffset():])) != "]" {
		return nil
	}
	return messages
}
