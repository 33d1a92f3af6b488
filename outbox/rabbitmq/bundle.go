package rabbitmq

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/purchased/purchased/outbox"
)

// A quorum queue's work goes by messages far more than by bytes, so the queues
// that a Source reads get their events in bundles: CloudEvents JSON batches, each
// of one type, through an exchange of their own.
const (
	bundleExchangeSuffix = ".bundles"
	bundleContentType    = "application/cloudevents-batch+json"
	eventContentType     = "application/cloudevents+json"
	traceParentHeader    = "traceparent"

	// A bundle is closed once it has this much.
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
	words := strings.Split(eventType, ".")
	return slices.ContainsFunc(b.config.Queues, func(queue Queue) bool {
		return slices.ContainsFunc(queue.Types, func(key string) bool { return topicMatches(strings.Split(key, "."), words) })
	})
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

// bundles packs the messages at these positions, which all have one type.
func (b *Broker) bundles(messages []outbox.Message, positions []int) (parcels []parcel) {
	for len(positions) > 0 {
		count, size := 0, 1
		for ; count < len(positions) && size < bundleBytes; count++ {
			size += len(messages[positions[count]].Body) + 1
		}
		body := append(make([]byte, 0, size), '[')
		for _, position := range positions[:count] {
			body = append(append(body, messages[position].Body...), ',')
		}
		body[len(body)-1] = ']'
		first := messages[positions[0]]
		parcels = append(parcels, parcel{
			address{b.bundleExchange(), first.Type, first.ID},
			amqp.Publishing{DeliveryMode: amqp.Persistent, ContentType: bundleContentType, MessageId: first.ID, Body: body},
			positions[:count],
		})
		positions = positions[count:]
	}
	return parcels
}

// unpack appends a delivery's events. Anything but a sound bundle is passed on
// whole, for the consumer to apply or to park.
func unpack(batch []outbox.Message, delivery *amqp.Delivery) []outbox.Message {
	var bodies []jsontext.Value
	if delivery.ContentType != bundleContentType || json.Unmarshal(delivery.Body, &bodies) != nil || len(bodies) == 0 {
		traceParent, _ := delivery.Headers[traceParentHeader].(string)
		return append(batch, outbox.Message{TraceParent: traceParent, Body: delivery.Body})
	}
	for _, body := range bodies {
		batch = append(batch, outbox.Message{Body: body})
	}
	return batch
}
