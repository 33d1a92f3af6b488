package harness

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"
)

// FirstRelease names the fixture that the first released build made.
const FirstRelease = "6470e77"

// The files of a fixture.
const (
	ReleaseDatabaseFile  = "database.sql"
	ReleaseBrokerFile    = "broker.json"
	ReleaseRecordingFile = "recording.json"
)

// ReleasesDir holds a directory for each released build: the shop that it left
// when it was killed in the middle of its work. The ids of all users, items and
// campaigns there begin with "old".
func ReleasesDir() string { return filepath.Join(Root(), "e2e", "testdata", "releases") }

// A Recording is what a released build was asked, and what it answered.
type Recording struct {
	Users []string `json:"users"`
	// Commands moved money or goods, or were refused.
	Commands []Exchange `json:"commands"`
	// Stored are reads of the fixture as it is, with no background work running.
	Stored []Exchange `json:"stored"`
	// The rest is the result once the released build had finished all work, with
	// every dead letter redriven.
	Finished []Exchange `json:"finished"`
	// Mail is, for each user, what [Client.MailNames] gave.
	Mail map[string][]string `json:"mail"`
	// Emails are "recipient Message-ID" of those not yet sent in the fixture, sorted.
	Emails []string `json:"emails"`
	// Events are each user's purchases and refunds, as they reached [SubscriberQueue].
	Events map[string][]json.RawMessage `json:"events"`
}

// SubscriberQueue is another service's queue in a fixture.
const SubscriberQueue = "old.subscriber"

// BrokerContents is a virtual host. The declarations have the fields of RabbitMQ's definitions file.
type BrokerContents struct {
	Exchanges []struct {
		Name string `json:"name"`
		Type string `json:"type"`
	} `json:"exchanges"`
	Queues []struct {
		Name      string     `json:"name"`
		Arguments amqp.Table `json:"arguments"`
	} `json:"queues"`
	Bindings []Binding `json:"bindings"`
	// Messages are by queue, oldest first.
	Messages map[string][]QueuedMessage `json:"messages"`
}

// A Binding leads from an exchange to a queue.
type Binding struct {
	Exchange string `json:"source"`
	Queue    string `json:"destination"`
	Key      string `json:"routing_key"`
}

// A QueuedMessage waits for a consumer.
type QueuedMessage struct {
	Exchange    string `json:"exchange"`
	Key         string `json:"routing_key"`
	ID          string `json:"message_id"`
	ContentType string `json:"content_type"`
	TraceParent string `json:"traceparent,omitempty"`
	Body        string `json:"body"`
}

// LoadRelease fills an empty system with a released build's tables and queues.
func (s *System) LoadRelease(name string) Recording {
	s.t.Helper()
	script, err := os.ReadFile(filepath.Join(ReleasesDir(), name, ReleaseDatabaseFile))
	require.NoError(s.t, err)
	// Not the pool's connection: the script changes settings.
	conn, err := pgx.Connect(s.t.Context(), s.DatabaseURL)
	require.NoError(s.t, err)
	defer conn.Close(s.t.Context())
	_, err = conn.Exec(s.t.Context(), string(script))
	require.NoError(s.t, err)

	broker := readReleaseFile[BrokerContents](s.t, name, ReleaseBrokerFile)
	s.OnBroker(func(channel *amqp.Channel) { broker.restore(s.t, channel) })
	return readReleaseFile[Recording](s.t, name, ReleaseRecordingFile)
}

func readReleaseFile[T any](t testing.TB, release, file string) (contents T) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(ReleasesDir(), release, file))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &contents))
	return contents
}

func (b BrokerContents) restore(t testing.TB, channel *amqp.Channel) {
	t.Helper()
	for _, exchange := range b.Exchanges {
		require.NoError(t, channel.ExchangeDeclare(exchange.Name, exchange.Type, true, false, false, false, nil))
	}
	for _, queue := range b.Queues {
		for name, value := range queue.Arguments {
			if number, is := value.(float64); is {
				queue.Arguments[name] = int32(number)
			}
		}
		_, err := channel.QueueDeclare(queue.Name, true, false, false, false, queue.Arguments)
		require.NoError(t, err)
		for _, message := range b.Messages[queue.Name] {
			message.restore(t, channel, queue.Name)
		}
	}
	for _, binding := range b.Bindings {
		require.NoError(t, channel.QueueBind(binding.Queue, binding.Key, binding.Exchange, false, nil))
	}
}

// restore publishes while only this queue is bound, so that the message keeps
// its exchange and routing key and reaches no other queue.
func (m QueuedMessage) restore(t testing.TB, channel *amqp.Channel, queue string) {
	t.Helper()
	publishing := amqp.Publishing{DeliveryMode: amqp.Persistent, MessageId: m.ID, ContentType: m.ContentType, Body: []byte(m.Body)}
	if m.TraceParent != "" {
		publishing.Headers = amqp.Table{"traceparent": m.TraceParent}
	}
	require.NoError(t, channel.QueueBind(queue, m.Key, m.Exchange, false, nil))
	confirm, err := channel.PublishWithDeferredConfirm(m.Exchange, m.Key, false, false, publishing)
	require.NoError(t, err)
	require.True(t, confirm.Wait(), "the broker confirms a message for %s", queue)
	require.NoError(t, channel.QueueUnbind(queue, m.Key, m.Exchange, nil))
}
