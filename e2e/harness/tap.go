package harness

import (
	"encoding/json"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"
)

// The names on the broker that other services rely on.
const (
	EventExchange = "purchased.events"
	MailQueue     = "purchased.mail"
	SalesQueue    = "purchased.sales"
)

const tapQueue = "test.tap"

// OnBroker calls use with a channel of a new connection, which is then closed.
func (s *System) OnBroker(use func(*amqp.Channel)) {
	s.t.Helper()
	conn, err := amqp.Dial(s.AMQPURL)
	require.NoError(s.t, err)
	defer func() { _ = conn.Close() }()
	channel, err := conn.Channel()
	require.NoError(s.t, err)
	require.NoError(s.t, channel.Confirm(false))
	use(channel)
}

// Enqueue puts bodies straight into a queue, and waits for the broker's confirms.
func (s *System) Enqueue(queue string, bodies ...[]byte) {
	s.t.Helper()
	s.OnBroker(func(channel *amqp.Channel) {
		for _, body := range bodies {
			confirm, err := channel.PublishWithDeferredConfirm("", queue, false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: body})
			require.NoError(s.t, err)
			require.True(s.t, confirm.Wait(), "the broker confirms a message for %s", queue)
		}
	})
}

// AwaitConsumers waits until a queue exists and has this many consumers.
func (s *System) AwaitConsumers(queue string, count int) {
	s.t.Helper()
	Await(s.t, queue+" has its consumers", func() (has bool) {
		s.OnBroker(func(channel *amqp.Channel) {
			found, err := channel.QueueDeclarePassive(queue, true, false, false, false, nil)
			has = err == nil && found.Consumers == count
		})
		return has
	})
}

// A Tap is another service's queue for purchases and refunds. It has no
// consumer between reads, so what it shows is the order of arrival.
type Tap struct {
	system *System
	seen   []TappedEvent
}

// A TappedEvent is one message that reached a [Tap].
type TappedEvent struct {
	ID   string `json:"id"`
	User string `json:"subject"`
	Body []byte `json:"-"`
}

// Declare creates the queue, if the broker does not have it.
func (p *Tap) Declare() {
	t := p.system.t
	t.Helper()
	p.system.OnBroker(func(channel *amqp.Channel) {
		require.NoError(t, channel.ExchangeDeclare(EventExchange, amqp.ExchangeTopic, true, false, false, false, nil))
		_, err := channel.QueueDeclare(tapQueue, true, false, false, false, amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeQuorum})
		require.NoError(t, err)
		require.NoError(t, channel.QueueBind(tapQueue, "purchase.*", EventExchange, false, nil))
	})
}

// Events is all that has arrived so far, duplicates included.
func (p *Tap) Events() []TappedEvent {
	t := p.system.t
	t.Helper()
	// Reading up to a marker tells "nothing more" from "nothing yet".
	marker := NewKey()
	p.system.Enqueue(tapQueue, []byte(marker))
	p.system.OnBroker(func(channel *amqp.Channel) {
		deliveries, err := channel.Consume(tapQueue, "", true, false, false, false, nil)
		require.NoError(t, err)
		stuck := time.AfterFunc(Patience, func() { _ = channel.Close() })
		defer stuck.Stop()
		for delivery := range deliveries {
			if string(delivery.Body) == marker {
				return
			}
			if delivery.Exchange == EventExchange {
				event := TappedEvent{Body: delivery.Body}
				require.NoError(t, json.Unmarshal(delivery.Body, &event))
				p.seen = append(p.seen, event)
			}
			stuck.Reset(Patience)
		}
		require.Fail(t, "the tap's queue stopped delivering")
	})
	return p.seen
}
