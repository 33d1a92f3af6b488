package e2e

import (
	"bytes"
	"testing"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/testenv"
)

// Flags of the fault tests.
const (
	apiOnly          = "--roles=api"
	dispatcherOnly   = "--roles=dispatcher"
	consumersOnly    = "--roles=consumers"
	noDispatcher     = "--roles=api,consumers"
	noConsumers      = "--roles=api,dispatcher"
	shortLease       = "--outbox-lease=3s"
	shortPublishWait = "--outbox-publish-timeout=2s"
	longLease        = "--outbox-lease=5m"
	longPublishWait  = "--outbox-publish-timeout=4m"
)

// Series of /metrics.
const (
	attemptsRetried   = `transaction_attempts_total{outcome="retried"}`
	eventsPublished   = `outbox_publisher_published_total{outcome="published"}`
	eventsUnconfirmed = `outbox_publisher_published_total{outcome="unconfirmed"}`
	duplicatesDropped = `consumer_duplicates_dropped_total`
)

const startingGold = 10_000

// Chunks on a link to the broker.
var (
	carriesEvent = testenv.Contains("specversion")
	// A method frame of 13 bytes on channel 1: basic.ack, which is also a confirm.
	carriesAck = func(chunk []byte) bool { return bytes.Contains(chunk, []byte{1, 0, 1, 0, 0, 0, 13, 0, 60, 0, 80}) }
)

// A scene is a running shop that sells potions to alice and bob, who have gold.
type scene struct {
	*harness.System
	t      *testing.T
	shop   *harness.Instance
	crowd  *harness.Crowd
	potion harness.Ware
}

func newScene(t *testing.T, flags ...string) *scene {
	t.Helper()
	return sceneOn(t, harness.New(t), flags...)
}

func sceneOn(t *testing.T, system *harness.System, flags ...string) *scene {
	t.Helper()
	s := &scene{System: system, t: t, shop: system.Start(flags...)}
	s.crowd = system.NewCrowd(s.shop)
	s.potion = s.crowd.Offer(harness.Ware{ID: "potion", Price: 10})
	s.fund("alice", "bob")
	return s
}

// fund drops the credits' events, which no queue of a scene takes, so that the
// outbox holds only what a test then buys.
func (s *scene) fund(users ...string) {
	s.crowd.Fund(startingGold, users...)
	s.Exec(`DELETE FROM outbox_events WHERE type = 'operation.committed'`)
}

func (s *scene) buy(users ...string) {
	s.t.Helper()
	s.crowd.Buy(s.potion, users...)
}

// startWithBrokerFault starts an instance whose link to the broker has a fault.
func (s *scene) startWithBrokerFault(fault testenv.Fault, flags ...string) (*harness.Instance, *testenv.Injection) {
	s.t.Helper()
	link := testenv.NewProxy(s.t, s.AMQPURL)
	injection := link.Inject(fault)
	return s.Start(append(flags, "--amqp-url", link.URL())...), injection
}

func (s *scene) awaitRows(count int, from string) {
	s.t.Helper()
	harness.Await(s.t, "the count is right in "+from, func() bool { return s.Count("SELECT count(*) FROM "+from) == count })
}

func (s *scene) awaitSum(series string, atLeast float64, instances ...*harness.Instance) {
	s.t.Helper()
	harness.Await(s.t, series+" rises", func() bool { return sumOfSeries(series, instances...) >= atLeast })
}

func sumOfSeries(series string, instances ...*harness.Instance) (sum float64) {
	for _, instance := range instances {
		sum += instance.Metric(series)
	}
	return sum
}

// meanwhile makes a call in the background, and returns the wait for its answer.
func meanwhile(call func() harness.Response) (wait func() harness.Response) {
	answer := make(chan harness.Response, 1)
	go func() { answer <- call() }()
	return func() harness.Response { return <-answer }
}
