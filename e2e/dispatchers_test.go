package e2e

import (
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/testenv"
)

var (
	holdPublishes = testenv.Fault{Direction: testenv.ToServer, Match: carriesEvent, Action: testenv.Hold}
	holdConfirms  = testenv.Fault{Direction: testenv.ToClient, Match: carriesAck, Action: testenv.Hold}
)

const leaseEndSQL = `SELECT (extract(epoch FROM lease_until) * 1e6)::bigint FROM outbox_events`

func TestTwoDispatchersShareTheWorkWithoutDuplicatesAndInOrder(t *testing.T) {
	t.Parallel()
	s := newScene(t, noDispatcher)
	first, second := s.Start(dispatcherOnly), s.Start(dispatcherOnly)
	users := harness.Names("user", 20)
	s.crowd.Fund(1_000_000, users...)
	harness.Await(t, "both have worked", func() bool {
		s.crowd.Burst(200, func(i int) harness.Order { return s.potion.Order(users[i%len(users)], 1) })
		return s.crowd.Purchases() >= 1000 && first.Metric(eventsPublished) > 0 && second.Metric(eventsPublished) > 0
	})
	s.crowd.Verify()
	assert.Len(t, s.crowd.Tap.Events(), s.crowd.Purchases())
}

func TestEventsWaitWhileTheirUsersFirstIsInFlightElsewhere(t *testing.T) {
	t.Parallel()
	s := newScene(t, noDispatcher)
	s.buy("alice")
	_, held := s.startWithBrokerFault(holdPublishes, dispatcherOnly, longLease, longPublishWait)
	held.Wait(t)

	s.buy("alice", "alice", "bob")
	other := s.Start(dispatcherOnly)
	s.awaitSum(eventsPublished, 1, other)
	events := s.crowd.Tap.Events()
	require.Len(t, events, 1, "only bob's event may pass")
	assert.Equal(t, "bob", events[0].User)

	held.Remove()
	s.crowd.Verify()
}

func TestNextEventWaitsForTheConfirmOfTheOneBefore(t *testing.T) {
	t.Parallel()
	s := newScene(t, noDispatcher)
	s.buy("alice", "alice", "alice")
	// A bundle is confirmed before any event is sent alone, on another connection.
	var bundleConfirmed atomic.Bool
	secondAck := holdConfirms
	secondAck.Match = func(data []byte) bool { return carriesAck(data) && bundleConfirmed.Swap(true) }
	_, held := s.startWithBrokerFault(secondAck, dispatcherOnly, longLease, longPublishWait)
	held.Wait(t)

	assert.Len(t, s.crowd.Tap.Events(), 1)
	assert.Equal(t, "3", s.shop.Get("/outbox").Text("in_flight"), "nothing is finished without a confirm")
	held.Remove()
	s.crowd.Verify()
}

func TestPublishThatTheBrokerNeverGotIsSentAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t, noDispatcher)
	link := testenv.NewProxy(t, s.AMQPURL)
	dispatcher := s.Start(dispatcherOnly, shortLease, shortPublishWait, "--outbox-max-attempts=1", "--amqp-url", link.URL())
	for _, loss := range []testenv.Action{testenv.Cut, testenv.Drop} {
		lost := link.Inject(testenv.Fault{Direction: testenv.ToServer, Match: carriesEvent, Action: loss})
		s.buy("alice")
		lost.Wait(t)
		s.awaitRows(0, "outbox_events")
		require.Len(t, s.crowd.Tap.Events(), s.crowd.Purchases(), "the outbox let go of an event that the broker does not have")
	}
	assert.Positive(t, dispatcher.Metric(eventsUnconfirmed))
	s.crowd.Verify()
}

func TestClaimOfKilledDispatcherIsPublishedAfterItsLease(t *testing.T) {
	t.Parallel()
	s := newScene(t, noDispatcher)
	doomed, lost := s.startWithBrokerFault(testenv.Fault{Direction: testenv.ToServer, Match: carriesEvent, Action: testenv.Drop, Repeat: true},
		dispatcherOnly, shortLease, shortPublishWait)
	s.buy("alice")
	lost.Wait(t)
	doomed.Kill()
	leaseEnd := s.Count(leaseEndSQL)

	s.Start(dispatcherOnly)
	s.crowd.Verify()
	assert.GreaterOrEqual(t, s.Count(`SELECT (extract(epoch FROM finished_at) * 1e6)::bigint FROM outbox_finished`), leaseEnd)
	assert.Len(t, s.crowd.Tap.Events(), 1)
}

func TestDispatcherKilledBetweenConfirmAndSettleCausesOneEffect(t *testing.T) {
	t.Parallel()
	s := newScene(t, noDispatcher)
	settling := s.SetTrap(harness.Snare{On: "INSERT ON outbox_finished"})
	doomed := s.Start(dispatcherOnly, shortLease, shortPublishWait)
	s.buy("alice")
	settling.AwaitCatch()
	doomed.Kill()
	settling.Disarm()

	s.Start(dispatcherOnly)
	s.awaitSum(duplicatesDropped, 2, s.shop)
	s.crowd.Verify()
	assert.Len(t, s.crowd.Tap.Events(), 2)
}

func TestDispatcherFrozenPastItsLeaseLeavesFinishedEventsFinished(t *testing.T) {
	t.Parallel()
	s := newScene(t, noDispatcher)
	s.buy("alice", "alice", "bob")
	frozen, held := s.startWithBrokerFault(holdPublishes, dispatcherOnly, shortLease, shortPublishWait)
	held.Wait(t)
	frozen.Signal(syscall.SIGSTOP)
	other := s.Start(dispatcherOnly)
	s.AwaitEffects()
	require.Zero(t, other.Stop())

	held.Remove()
	frozen.Signal(syscall.SIGCONT)
	s.buy("alice") // only the thawed one can publish this, after its old batch
	s.crowd.Verify()
	assert.Equal(t, 4, s.Count(`SELECT count(*) FROM outbox_finished, unnest(event_ids)`))
}

// A frozen process sees on its own clock that its lease is over. Here only the
// database knows, as when its clock is stepped, so all rests on the fence.
func TestDispatcherThatLostItsLeaseChangesNothing(t *testing.T) {
	t.Parallel()
	for name, outcome := range map[string]string{"late confirm": eventsPublished, "late failure": eventsUnconfirmed} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, noDispatcher)
			s.buy("alice")
			link := testenv.NewProxy(t, s.AMQPURL)
			staleHeld := link.Inject(holdPublishes)
			stale := s.Start(dispatcherOnly, longLease, longPublishWait, "--amqp-url", link.URL())
			staleHeld.Wait(t)
			s.Exec(`UPDATE outbox_events SET lease_until = now()`)
			_, heirHeld := s.startWithBrokerFault(holdPublishes, dispatcherOnly, longLease, longPublishWait)
			heirHeld.Wait(t)
			heirsLease := s.Count(`SELECT lease_id FROM outbox_events`)

			if outcome == eventsUnconfirmed {
				link.Cut()
			}
			staleHeld.Remove()
			s.awaitSum(outcome, 1, stale)
			assert.Equal(t, 1, s.Count(`SELECT count(*) FROM outbox_events WHERE status = 'IN_FLIGHT' AND lease_id = $1`, heirsLease),
				"the event is still the heir's")
			heirHeld.Remove()
			s.crowd.Verify()
		})
	}
}
