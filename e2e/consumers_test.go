package e2e

import (
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/testenv"
)

var ownQueues = []string{harness.MailQueue, harness.SalesQueue}

// queueUp makes purchases whose events then wait in the queues, with no consumer.
func queueUp(t *testing.T, users ...string) *scene {
	t.Helper()
	s := newScene(t, noConsumers)
	s.buy(users...)
	s.awaitRows(0, "outbox_events")
	return s
}

func TestEventDeliveredFiveTimesToTwoConsumersHasOneEffect(t *testing.T) {
	t.Parallel()
	s := queueUp(t, "alice")
	copies := slices.Repeat([][]byte{s.crowd.Tap.Events()[0].Body}, 4)
	uncommitted := s.SetTrap(harness.Snare{On: "INSERT ON outbox_handled"})
	first, second := s.Start(consumersOnly), s.Start(consumersOnly)
	for _, queue := range ownQueues {
		s.AwaitConsumers(queue, 2)
		s.Enqueue(queue, copies...)
	}
	// In each queue, one consumer is applying the event and the other waits on its marker.
	s.awaitRows(2, "pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'")
	uncommitted.Disarm()

	s.awaitSum(duplicatesDropped, 2*4, first, second)
	s.crowd.Verify()
}

func TestMessagesOutliveTwentyFiveLostConnections(t *testing.T) {
	t.Parallel()
	s := queueUp(t, "alice")
	// A stand-in does most of the dropping: the service would back off for half a minute.
	for range 25 {
		s.OnBroker(func(channel *amqp.Channel) {
			harness.Await(t, "the message is back in its queue", func() bool {
				_, got, err := channel.Get(harness.MailQueue, false)
				require.NoError(t, err)
				return got
			})
		})
	}
	_, drops := s.startWithBrokerFault(testenv.Fault{Direction: testenv.ToClient, Match: carriesEvent, Action: testenv.Cut, Repeat: true}, consumersOnly)
	harness.Await(t, "the consumers have lost deliveries", func() bool { return drops.Hits() >= 6 })
	drops.Remove()
	s.crowd.Verify()
}

func TestConsumerKilledBeforeItsCommitCausesOneEffect(t *testing.T) {
	t.Parallel()
	s := queueUp(t, "alice")
	uncommitted := s.SetTrap(harness.Snare{On: "INSERT ON outbox_handled"})
	doomed := s.Start(consumersOnly)
	harness.Await(t, "both consumers are at work", func() bool { return uncommitted.Catches() >= 2 })
	doomed.Kill()
	uncommitted.Disarm()
	assert.Empty(t, s.shop.Mail("alice"))

	s.Start(consumersOnly)
	s.crowd.Verify()
}

func TestConsumerKilledBetweenCommitAndAckCausesOneEffect(t *testing.T) {
	t.Parallel()
	s := queueUp(t, "alice", "bob")
	doomed, _ := s.startWithBrokerFault(testenv.Fault{Direction: testenv.ToServer, Match: carriesAck, Action: testenv.Drop, Repeat: true}, consumersOnly)
	s.AwaitEffects()
	doomed.Kill()

	s.awaitSum(duplicatesDropped, 2*2, s.Start(consumersOnly))
	s.crowd.Verify()
}

func TestQueueDeletedUnderItsConsumerComesBack(t *testing.T) {
	t.Parallel()
	s := queueUp(t, "alice") // before any consumer ever ran
	s.Start(consumersOnly)
	s.crowd.Verify()

	s.OnBroker(func(channel *amqp.Channel) {
		_, err := channel.QueueDelete(harness.MailQueue, false, false, false)
		require.NoError(t, err)
	})
	s.AwaitConsumers(harness.MailQueue, 1)
	s.buy("alice")
	s.crowd.Verify()
}
