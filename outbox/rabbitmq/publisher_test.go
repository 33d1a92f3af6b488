package rabbitmq_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/outbox/rabbitmq"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func newBroker(t *testing.T, urls ...string) *rabbitmq.Broker {
	t.Helper()
	broker, err := rabbitmq.New(rabbitmq.Config{URLs: urls, Exchange: "events", Queues: []rabbitmq.Queue{{Name: "q", Types: []string{"bound"}}}})
	require.NoError(t, err)
	return broker
}

func connectedPublisher(t *testing.T, urls ...string) *rabbitmq.Publisher {
	t.Helper()
	publisher := newBroker(t, urls...).Publisher()
	t.Cleanup(publisher.Close)
	require.NoError(t, publisher.Connect(t.Context()))
	return publisher
}

func message(id, routingKey string) outbox.Message {
	return outbox.Message{ID: id, Type: routingKey, Body: []byte(`"` + id + `"`), TraceParent: "parent-of-" + id}
}

func TestOnlyTheFaultyMessagesOfABatchAreRejected(t *testing.T) {
	t.Parallel()
	publisher := connectedPublisher(t, testenv.AMQPURL(t))
	huge := message("huge", "bound")
	huge.Body = bytes.Repeat([]byte("x"), 128<<20+1) // past the default limit of every supported version

	results := publisher.Publish(t.Context(), []outbox.Message{message("first", "bound"), message("lost", "unbound"), huge, message("last", "bound")})
	assert.NoError(t, results[0])
	assert.ErrorIs(t, results[1], outbox.ErrRejected)
	assert.ErrorIs(t, results[2], outbox.ErrRejected)
	assert.NoError(t, results[3])
}

func channelTo(t *testing.T, url string) *amqp.Channel {
	t.Helper()
	conn, err := amqp.Dial(url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	channel, err := conn.Channel()
	require.NoError(t, err)
	return channel
}

func TestSubscribersGetEachEventAloneAndASourceGetsThemBundled(t *testing.T) {
	t.Parallel()
	url := testenv.AMQPURL(t)
	publisher, channel := connectedPublisher(t, url), channelTo(t, url)
	publish := func(prefix string, count int, routingKeys ...string) (sent []outbox.Message) {
		for n := range count {
			sent = append(sent, message(fmt.Sprintf("%s-%0200d", prefix, n), routingKeys[n%len(routingKeys)]))
		}
		require.NoError(t, errors.Join(publisher.Publish(t.Context(), sent)...))
		return sent
	}
	early := publish("early", 900, "bound")
	queue, err := channel.QueueDeclarePassive("q", true, false, false, false, nil)
	require.NoError(t, err)
	assert.Less(t, queue.Messages, 10)

	_, err = channel.QueueDeclare("subscriber", true, false, false, false, nil)
	require.NoError(t, err)
	require.NoError(t, channel.QueueBind("subscriber", "#", "events", false, nil))
	var heard []outbox.Message
	late := publish("late", 6, "bound", "only.for.subscribers")
	for range late {
		delivery, found, err := channel.Get("subscriber", true)
		require.NoError(t, err)
		require.True(t, found)
		assert.Equal(t, amqp.Persistent, delivery.DeliveryMode)
		heard = append(heard, outbox.Message{ID: delivery.MessageId, Type: delivery.RoutingKey, Body: delivery.Body, TraceParent: fmt.Sprint(delivery.Headers["traceparent"])})
	}
	assert.ElementsMatch(t, late, heard)

	var want, got []string
	for _, sent := range append(early, late[0], late[2], late[4]) {
		want = append(want, string(sent.Body))
	}
	err = newBroker(t, url).Source("q").Consume(t.Context(), func(_ context.Context, batch []outbox.Message) error {
		for _, received := range batch {
			got = append(got, string(received.Body))
		}
		if len(got) >= len(want) {
			return assert.AnError
		}
		return nil
	})
	require.ErrorIs(t, err, assert.AnError)
	assert.Equal(t, want, got)
}

func TestASubscriberThatMatchesOnTheTraceGetsAllItsEvents(t *testing.T) {
	t.Parallel()
	url := testenv.AMQPURL(t)
	publisher, channel := connectedPublisher(t, url), channelTo(t, url)
	require.NoError(t, channel.ExchangeDeclare("traced", amqp.ExchangeHeaders, false, false, false, false, nil))
	require.NoError(t, channel.ExchangeBind("traced", "#", "events", false, nil))
	_, err := channel.QueueDeclare("subscriber", true, false, false, false, nil)
	require.NoError(t, err)
	require.NoError(t, channel.QueueBind("subscriber", "", "traced", false, amqp.Table{"traceparent": "watched"}))

	var batch []outbox.Message
	for n := range 30 {
		batch = append(batch, message(fmt.Sprint(n), "bound"))
		batch[n].Aggregate, batch[n].TraceParent = fmt.Sprint(n%4), []string{"", "other", "watched"}[n%3]
	}
	require.NoError(t, errors.Join(publisher.Publish(t.Context(), batch)...))
	queue, err := channel.QueueDeclarePassive("subscriber", true, false, false, false, nil)
	require.NoError(t, err)
	assert.Equal(t, 10, queue.Messages)
}

func TestABusyAggregateTakesFewBundlesAndKeepsItsOrder(t *testing.T) {
	t.Parallel()
	url := testenv.AMQPURL(t)
	publisher, channel := connectedPublisher(t, url), channelTo(t, url)
	var batch []outbox.Message
	var want, got []string
	for n := range 1000 {
		want = append(want, fmt.Sprintf("%0200d", n))
		batch = append(batch, message(want[n], "bound"))
		batch[n].Aggregate, batch[n].TraceParent = "alice", ""
	}
	require.NoError(t, errors.Join(publisher.Publish(t.Context(), batch)...))
	for range 4 {
		delivery, _, err := channel.Get("q", true)
		require.NoError(t, err)
		var bundle []string
		require.NoError(t, json.Unmarshal(delivery.Body, &bundle))
		got = append(got, bundle...)
	}
	assert.Equal(t, want, got)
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

func TestASubscriberDoesNotHideThatOurQueueIsGone(t *testing.T) {
	t.Parallel()
	url := testenv.AMQPURL(t)
	publisher, channel := connectedPublisher(t, url), channelTo(t, url)
	_, err := channel.QueueDeclare("subscriber", true, false, false, false, nil)
	require.NoError(t, err)
	require.NoError(t, channel.QueueBind("subscriber", "#", "events", false, nil))
	_, err = channel.QueueDelete("q", false, false, false)
	require.NoError(t, err)

	batch := []outbox.Message{message("a", "bound")}
	err = publisher.Publish(t.Context(), batch)[0]
	require.Error(t, err)
	assert.NotErrorIs(t, err, outbox.ErrRejected)
	require.NoError(t, publisher.Publish(t.Context(), batch)[0])
	_, found, err := channel.Get("q", true)
	require.NoError(t, err)
	assert.True(t, found)
}

func TestBindingPatternsMeanWhatTheyDoToTheBroker(t *testing.T) {
	t.Parallel()
	broker, err := rabbitmq.New(rabbitmq.Config{
		URLs: []string{testenv.AMQPURL(t)}, Exchange: "events", Queues: []rabbitmq.Queue{{Name: "q", Types: []string{"a.*", "b.#.z"}}},
	})
	require.NoError(t, err)
	publisher := broker.Publisher()
	defer publisher.Close()
	for eventType, want := range map[string]error{
		"a.x": nil, "b.z": nil, "b.x.y.z": nil, "a": outbox.ErrRejected, "a.x.y": outbox.ErrRejected, "b.z.x": outbox.ErrRejected,
	} {
		assert.ErrorIs(t, publisher.Publish(t.Context(), []outbox.Message{message("m", eventType)})[0], want, eventType)
	}
}
