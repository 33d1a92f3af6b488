package e2e

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

const fullQueue = "test.full"

// bindFullQueue adds a subscriber that refuses every event, and returns what takes it away.
func bindFullQueue(t *testing.T, system *harness.System) (remove func()) {
	system.OnBroker(func(channel *amqp.Channel) {
		require.NoError(t, channel.ExchangeDeclare(harness.EventExchange, amqp.ExchangeTopic, true, false, false, false, nil))
		_, err := channel.QueueDeclare(fullQueue, true, false, false, false, amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
		require.NoError(t, err)
		require.NoError(t, channel.QueueBind(fullQueue, "#", harness.EventExchange, false, nil))
	})
	return func() {
		system.OnBroker(func(channel *amqp.Channel) {
			_, err := channel.QueueDelete(fullQueue, false, false, false)
			require.NoError(t, err)
		})
	}
}

func TestAFullSubscriberStopsNoMailAndFloodsNobody(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.AwaitEffects()
	remove := bindFullQueue(t, s.System)
	for range 10 {
		s.buy("alice", "bob")
	}
	s.awaitRows(20, "mailbox")
	harness.Await(t, "the log names the cause", func() bool { return strings.Contains(s.shop.Log(), "OUTBOX_SUBSCRIBER_REFUSING") })
	s.awaitRows(20, "outbox_events WHERE queued")
	assert.Zero(t, s.shop.Metric(duplicatesDropped))

	remove()
	s.crowd.Verify()
	assert.Less(t, len(s.crowd.Tap.Events()), 20+15, "the other subscriber is flooded with copies")
}
