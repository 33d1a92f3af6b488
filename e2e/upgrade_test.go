package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

// This test knows no table, so a change of schema is never a reason to edit it.
func TestUpgradeOpensWhatEachReleaseLeft(t *testing.T) {
	t.Parallel()
	releases, err := os.ReadDir(harness.ReleasesDir())
	require.NoError(t, err)
	require.NotEmpty(t, releases)
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) {
			t.Parallel()
			system := harness.New(t)
			recording := system.LoadRelease(release.Name())

			shop := system.Start("--roles=api")
			for _, read := range recording.Stored {
				shop.Repeat(read)
			}
			assertReplays(t, shop, recording.Commands)
			require.False(t, t.Failed())

			mailServer, subscriber := startMailServer(t, false), &oldSubscriber{t: t, system: system}
			worker := system.Start(mailServer.flag("smtp"))
			worker.FinishRelease(recording)
			subscriber.assertReceives(recording.Events)

			// The last e-mail shows that the old ones have had their turn.
			lastID := makeNewRequests(t, shop, recording)
			harness.Await(t, "every e-mail is sent", func() bool {
				sent := emailNames(mailServer)
				return len(sent) > len(recording.Emails) && strings.Contains(strings.Join(sent, " "), lastID)
			})
			awaitCleanAudit(t, system)
			oldEmails := slices.DeleteFunc(emailNames(mailServer), func(name string) bool { return strings.Contains(name, lastID) })
			assert.Equal(t, recording.Emails, oldEmails)
			assert.Empty(t, harness.List[any](shop.Client, "/outbox/dead"))
			assertReplays(t, worker, recording.Commands)
		})
	}
}

func assertReplays(t *testing.T, shop *harness.Instance, commands []harness.Exchange) {
	t.Helper()
	for _, command := range commands {
		answer := shop.Repeat(command)
		assert.True(t, command.Key == "" || answer.Replayed(), "key %s is replayed", command.Key)
	}
}

// makeNewRequests builds on each kind of stored state. It returns the id of the
// one purchase that causes an e-mail.
func makeNewRequests(t *testing.T, shop *harness.Instance, recording harness.Recording) string {
	t.Helper()
	refund := func(key string) harness.Response {
		command := recording.Commands[slices.IndexFunc(recording.Commands, func(e harness.Exchange) bool { return e.Key == key })]
		var receipt struct {
			ID string `json:"purchase_id"`
		}
		require.NoError(t, json.Unmarshal(command.Answer, &receipt))
		return shop.Post("/purchases/"+receipt.ID+"/refund", harness.NewKey(), harness.Object{"reason": "after the upgrade"})
	}
	shop.Do(harness.Purchase("old-alice", "old-sword", "buy-potions")).ExpectProblem(http.StatusUnprocessableEntity, "idempotency_key_reused")
	assert.Equal(t, http.StatusConflict, refund("buy-to-refund").Status, "a purchase is refunded once")

	// Stock and limits count the old sales, and an old purchase gives them back.
	assert.Equal(t, http.StatusConflict, shop.Buy("old-bob", "old-sword").Status, "the user's limit")
	assert.Equal(t, http.StatusConflict, shop.Buy("old-bob", "old-crown").Status, "the stock")
	gold := shop.Gold("old-bob")
	refund("buy-sword").Expect(http.StatusCreated)
	assert.Equal(t, gold+100, shop.Gold("old-bob"))
	shop.Buy("old-bob", "old-sword").Expect(http.StatusCreated)
	shop.Post("/users/old-bob/consumptions", harness.NewKey(), harness.Object{"item_id": "old-sword"}).Expect(http.StatusCreated)
	shop.Post("/users/old-bob/debits", harness.NewKey(), harness.Object{"amount": 1, "reason": "a fee"}).Expect(http.StatusCreated)
	shop.Credit("old-bob", 1)

	claim := func(campaign string) harness.Response { return shop.Do(claimCall(shop.Client, "old-bob", campaign)) }
	assert.Equal(t, claim("old-claimable").Expect(http.StatusOK).Body, claim("old-claimable").Body)
	claim("old-expired").ExpectProblem(http.StatusConflict, "mail_expired")
	claim("old-recalled").ExpectProblem(http.StatusConflict, "mail_recalled")
	shop.Post("/campaigns/old-draft/start", "", nil).Expect(http.StatusOK)
	harness.Await(t, "the draft is paid", func() bool { return shop.Get("/campaigns/old-draft").Text("state") == "done" })
	assert.Equal(t, gold+20+3, shop.Gold("old-bob"), "the claim and the draft pay once")

	id := shop.Buy("old-alice", "old-potion").Expect(http.StatusCreated).Text("purchase_id")
	harness.Await(t, "the receipt arrives", func() bool { return slices.Contains(shop.MailNames("old-alice"), id) })
	return id
}

func claimCall(shop *harness.Client, user, campaign string) harness.Call {
	mails := shop.Mail(user)
	mail := mails[slices.IndexFunc(mails, func(mail harness.Mail) bool { return mail.CampaignID == campaign })]
	return harness.Call{Method: http.MethodPost, Path: harness.UserPath(user, "mail/"+mail.ID+"/claim")}
}

func awaitCleanAudit(t *testing.T, system *harness.System) {
	t.Helper()
	var audit harness.Result
	defer func() { assert.Zero(t, audit.ExitCode, "%s%s", audit.Stdout, audit.Stderr) }()
	harness.Await(t, "the audit is clean", func() bool {
		audit = system.Audit()
		return audit.ExitCode == 0
	})
}

func emailNames(server *mailServer) (names []string) {
	for _, mail := range server.mails() {
		names = append(names, mail.to+" "+mail.header.Get("Message-ID"))
	}
	slices.Sort(names)
	return names
}

// An oldSubscriber reads the queue that another service had before the upgrade.
type oldSubscriber struct {
	t      *testing.T
	system *harness.System
	seen   []string
	events map[string][]json.RawMessage
}

// read takes what waits, and returns each user's events so far, without duplicates.
func (s *oldSubscriber) read() map[string][]json.RawMessage {
	s.t.Helper()
	if s.events == nil {
		s.events = map[string][]json.RawMessage{}
	}
	for _, message := range takeMessages(s.t, s.system, harness.SubscriberQueue) {
		var event harness.TappedEvent
		require.NoError(s.t, json.Unmarshal([]byte(message.Body), &event))
		if !slices.Contains(s.seen, event.ID) {
			s.seen = append(s.seen, event.ID)
			s.events[event.User] = append(s.events[event.User], json.RawMessage(message.Body))
		}
	}
	return s.events
}

func (s *oldSubscriber) assertReceives(want map[string][]json.RawMessage) {
	s.t.Helper()
	for user, events := range want {
		harness.Await(s.t, "the subscriber has the events of "+user, func() bool { return len(s.read()[user]) >= len(events) })
		require.Len(s.t, s.events[user], len(events), user)
		for i, event := range events {
			harness.AssertKeeps(s.t, event, s.events[user][i], "an event of "+user)
		}
	}
	assert.Len(s.t, s.events, len(want), "users with events")
}

func takeMessages(t *testing.T, system *harness.System, queue string) (messages []harness.QueuedMessage) {
	t.Helper()
	system.OnBroker(func(channel *amqp.Channel) {
		for {
			got, found, err := channel.Get(queue, true)
			require.NoError(t, err)
			if !found {
				return
			}
			traceParent, _ := got.Headers["traceparent"].(string)
			messages = append(messages, harness.QueuedMessage{
				Exchange: got.Exchange, Key: got.RoutingKey, ID: got.MessageId, ContentType: got.ContentType,
				TraceParent: traceParent, Body: string(got.Body),
			})
		}
	})
	return messages
}
