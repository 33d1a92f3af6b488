package rabbitmq_test

import (
	"bytes"
	"context"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/outbox/rabbitmq"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func connectedPublisher(t *testing.T, urls ...string) *rabbitmq.Publisher {
	t.Helper()
	broker, err := rabbitmq.New(rabbitmq.Config{URLs: urls, Exchange: "events", Queues: []rabbitmq.Queue{{Name: "q", Types: []string{"bound"}}}})
	require.NoError(t, err)
	publisher := broker.Publisher()
	t.Cleanup(publisher.Close)
	require.NoError(t, publisher.Connect(t.Context()))
	return publisher
}

func message(id, routingKey string) outbox.Message {
	return outbox.Message{ID: id, Type: routingKey, Body: []byte(id), TraceParent: "parent-of-" + id}
}

func TestOnlyTheFaultyMessagesOfABatchAreRejected(t *testing.T) {
	t.Parallel()
	url := testenv.AMQPURL(t)
	publisher := connectedPublisher(t, url)
	huge := message("huge", "bound")
	huge.Body = bytes.Repeat([]byte("x"), 128<<20+1) // past the default limit of every supported version

	results := publisher.Publish(t.Context(), []outbox.Message{message("first", "bound"), message("lost", "unbound"), huge, message("last", "bound")})
	assert.NoError(t, results[0])
	assert.ErrorIs(t, results[1], outbox.ErrRejected)
	assert.ErrorIs(t, results[2], outbox.ErrRejected)
	assert.NoError(t, results[3])

	conn, err := amqp.Dial(url)
	require.NoError(t, err)
	defer conn.Close()
	channel, err := conn.Channel()
	require.NoError(t, err)
	delivery, found, err := channel.Get("q", true)
	require.NoError(t, err)
	require.True(t, found)
	assert.Equal(t, "first", delivery.MessageId)
	assert.Equal(t, amqp.Persistent, delivery.DeliveryMode)
	assert.Equal(t, "parent-of-first", delivery.Headers["traceparent"])
}

func TestAMessageThatNeverArrivedIsADoubtNotASuccess(t *testing.T) {
	t.Parallel()
	proxy := testenv.NewProxy(t, testenv.AMQPURL(t))
	publisher := connectedPublisher(t, proxy.URL())
	dropped := proxy.Inject(testenv.Fault{Direction: testenv.ToServer, Match: testenv.Contains("vanishing"), Action: testenv.Drop})
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	go func() {
		<-dropped.Hit()
		giveUp()
	}()

	err := publisher.Publish(ctx, []outbox.Message{message("vanishing", "bound")})[0]
	require.Error(t, err)
	assert.NotErrorIs(t, err, outbox.ErrRejected)
	assert.NoError(t, publisher.Publish(t.Context(), []outbox.Message{message("next", "bound")})[0], "it reconnects")
}

func TestADeadAddressIsPassedOver(t *testing.T) {
	t.Parallel()
	url := testenv.AMQPURL(t)
	dead := testenv.NewProxy(t, url)
	dead.Refuse()
	assert.NoError(t, connectedPublisher(t, dead.URL(), url).Publish(t.Context(), []outbox.Message{message("a", "bound")})[0])
}

func TestAMalformedURLIsRefusedWithoutItsPassword(t *testing.T) {
	_, err := rabbitmq.New(rabbitmq.Config{URLs: []string{"amqp://user:hunter2@host:port"}, Exchange: "events"})
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "hunter2")
}
