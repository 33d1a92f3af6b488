package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/testenv"
)

const publishFailed = "OUTBOX_PUBLISH_FAILED"

func TestBrokerOutageSpendsNoAttemptsAndDrainsUnaided(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	link := testenv.NewProxy(t, system.AMQPURL)
	link.Refuse()
	s := sceneOn(t, system, "--amqp-url", link.URL(), "--outbox-max-attempts=2", "--outbox-first-backoff=1ms", "--outbox-max-backoff=1ms")

	// First from the start, then in mid-service.
	for range 2 {
		before := strings.Count(s.shop.Log(), publishFailed)
		s.buy("alice", "bob", "alice")
		harness.Await(t, "the outage has outlasted all attempts", func() bool { return strings.Count(s.shop.Log(), publishFailed) > before+3 })
		s.shop.Get("/readyz").Expect(http.StatusOK)
		assert.Equal(t, 3, s.Count(`SELECT count(*) FROM outbox_events WHERE status = 'PENDING' AND attempts = 0`))

		link.Accept()
		s.crowd.Verify()
		link.Refuse()
		link.Cut()
	}
}

func TestSilentBrokerStopsNeitherPurchasesNorShutdown(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	link := testenv.NewProxy(t, system.AMQPURL)
	s := sceneOn(t, system, "--amqp-url", link.URL(), shortLease, shortPublishWait)
	s.buy("alice")
	s.AwaitEffects()

	link.Silence()
	s.buyAndShutDownWhilePublishesHang()
	s.crowd.Use(s.Start())
	s.crowd.Verify()
}

func (s *scene) buyAndShutDownWhilePublishesHang() {
	s.t.Helper()
	s.buy("alice")
	s.awaitRows(1, "outbox_events WHERE status = 'IN_FLIGHT'")
	s.buy("alice", "bob")
	assert.Zero(s.t, s.shop.Stop())
	assert.NotContains(s.t, s.shop.Log(), "work unfinished", "the shutdown ran into its time limit")
	assert.Equal(s.t, 3, s.Count(`SELECT count(*) FROM outbox_events`), "unconfirmed events stay")
}

// Servers take seconds to start, so these tests take turns on one pair.
func TestOnPrivateServers(t *testing.T) {
	t.Parallel()
	servers := harness.NewPrivateServers(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, harness.PrivateServers)
	}{
		{"database outage gives 503 and drains unaided", databaseOutage},
		{"memory alarm stops neither purchases nor shutdown", memoryAlarm},
		{"what an emptied broker lost comes back unaided", emptiedBroker},
		{"broker killed repeatedly under load keeps counts exact", brokerKills},
		{"short storm", shortStorm},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, servers) })
	}
}

func databaseOutage(t *testing.T, servers harness.PrivateServers) {
	s := sceneOn(t, servers.System(t), shortLease, shortPublishWait)
	for _, end := range []func() error{servers.Postgres.Stop, servers.Postgres.Kill} {
		// The consumers are caught with a message in their hands.
		applying := s.SetTrap(harness.Snare{On: "INSERT ON outbox_handled"})
		s.buy("alice")
		applying.AwaitCatch()
		logged, began := len(s.shop.Log()), time.Now()
		require.NoError(t, end())

		order := s.potion.Order("bob", 1)
		refused := s.shop.Do(order.Call).ExpectProblem(http.StatusServiceUnavailable, "database_unavailable")
		assert.NotEmpty(t, refused.Header.Get("Retry-After"))
		s.shop.Get("/readyz").Expect(http.StatusServiceUnavailable)
		s.shop.Get("/healthz").Expect(http.StatusOK)
		harness.Await(t, "the dispatcher has tried again and again", func() bool { return strings.Count(s.shop.Log()[logged:], publishFailed) >= 4 })
		// Every failed try is logged. A slow machine only raises the allowance.
		tries := strings.Count(s.shop.Log()[logged:], "\n")
		assert.Less(t, float64(tries), 50+50*time.Since(began).Seconds(), "a busy loop")

		require.NoError(t, servers.Postgres.Start(t.Context()))
		s.DB.Reset()
		applying.Disarm()
		s.crowd.Send(order).Expect(http.StatusCreated)
		s.AwaitEffects()
	}
	s.crowd.Verify()
}

func memoryAlarm(t *testing.T, servers harness.PrivateServers) {
	s := sceneOn(t, servers.System(t), shortLease, shortPublishWait)
	s.buy("alice")
	s.AwaitEffects()
	func() {
		harness.RabbitMQCtl(t, servers.RabbitMQ, "set_vm_memory_high_watermark", "0")
		defer harness.RabbitMQCtl(t, servers.RabbitMQ, "set_vm_memory_high_watermark", "0.6")
		s.buyAndShutDownWhilePublishesHang()
	}()
	s.crowd.Use(s.Start())
	s.crowd.Verify()
}

func emptiedBroker(t *testing.T, servers harness.PrivateServers) {
	s := sceneOn(t, servers.System(t), noConsumers)
	s.buy("alice", "bob", "alice")
	s.awaitRows(0, "outbox_events")
	s.crowd.Tap.Events() // nothing promises a subscriber what its own queue loses
	servers.EmptyBroker(t)
	s.crowd.Tap.Declare()

	audit := s.Audit()
	assert.Equal(t, 1, audit.ExitCode, audit.Stderr)
	for _, bought := range harness.List[harness.Mail](s.shop.Client, "/users/alice/purchases") {
		assert.Contains(t, audit.Stdout, bought.PurchaseID)
	}
	s.Start(consumersOnly)
	s.crowd.Verify()
	s.RequireCleanAudit()
}

func brokerKills(t *testing.T, servers harness.PrivateServers) {
	s := sceneOn(t, servers.System(t), shortLease, shortPublishWait)
	// Few clients, to leave the broker some processor time to start with.
	load := s.crowd.StartLoad(harness.LoadPlan{Users: 20, Clients: 2, Purchases: 2000})
	s.AwaitConsumers(harness.MailQueue, 1)
	servers.SaveQueueNames(t)
	for range 2 {
		published := s.shop.Metric(eventsPublished)
		s.awaitSum(eventsPublished, published+100, s.shop)
		require.NoError(t, servers.RabbitMQ.Kill())
		load.AwaitMore(50)
		require.NoError(t, servers.RabbitMQ.Start(t.Context()))
	}
	load.Finish()
}
