package e2e

import (
	"net/http"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/testenv"
)

const effectsRepaired = "consumer_effects_repaired_total"

func purge(t *testing.T, system *harness.System, queues ...string) {
	system.OnBroker(func(channel *amqp.Channel) {
		for _, queue := range queues {
			_, err := channel.QueuePurge(queue, false)
			require.NoError(t, err)
		}
	})
}

func TestPurgedEffectsComeBackUnaidedAndOnce(t *testing.T) {
	t.Parallel()
	server := startMailServer(t, false)
	s := newScene(t, noConsumers, server.flag("smtp"))
	s.shop.Put("/users/alice/contact", harness.Object{"email": "alice@example.com"}).Expect(http.StatusOK)
	s.buy("alice", "bob", "alice")
	s.awaitRows(0, "outbox_events")
	purge(t, s.System, harness.MailQueue, harness.SalesQueue, "purchased.email")

	consumers := s.Start(consumersOnly, server.flag("smtp"))
	s.buy("alice")
	s.crowd.Verify()
	s.awaitRows(3, "outbox_handled WHERE consumer = 'email.sent'")
	s.awaitSum(effectsRepaired, 3*3, consumers)
	assert.Len(t, server.mails(), 3)
	assert.Len(t, s.crowd.Tap.Events(), 4, "subscribers get no copies")
	assert.Contains(t, consumers.Log(), "EFFECTS_REPAIRED")
	s.RequireCleanAudit()
}

func TestTwoShopsOnOneVirtualHostEachGetTheirOwnEffects(t *testing.T) {
	t.Parallel()
	production := harness.New(t)
	staging := harness.On(t, testenv.DatabaseURL(t), production.AMQPURL)
	// Without a consumer of its own, all of staging's events go to production.
	shops := []*harness.Instance{production.Start(), staging.Start(noConsumers)}
	for i, shop := range shops {
		shop.PutItem("potion", int64(i+1))
		shop.Credit("alice", 100)
		shop.Buy("alice", "potion").Expect(http.StatusCreated)
	}
	harness.Await(t, "production says so", func() bool { return strings.Contains(shops[0].Get("/status").Body, "foreign_events") })
	staging.Start(consumersOnly)
	for i, system := range []*harness.System{production, staging} {
		system.AwaitEffects()
		assert.Equal(t, harness.Sales{Purchases: 1, Units: 1, Revenue: int64(i + 1)}, shops[i].Sales())
		assert.Len(t, shops[i].Mail("alice"), 1)
		system.RequireCleanAudit()
	}
}

func TestAReleasedConsumerOrDispatcherWaitsAndParksNothing(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	require.Zero(t, system.Run("migrate").ExitCode)
	for _, sql := range []string{
		`INSERT INTO outbox_handled (consumer, event_id) SELECT 'mail', unnest('{a}'::text[])`,
		`UPDATE outbox_events SET status = 'IN_FLIGHT', lease_id = 1, lease_until = now() WHERE seq = ANY('{1}')`,
	} {
		_, err := system.DB.Exec(t.Context(), sql)
		assert.ErrorContains(t, err, "57P03", sql)
	}
}
