//go:build release

package e2e

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-smtp"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

// What a released build goes through to make a fixture. The SQL here is for the
// tables of that build.

type object = harness.Object

const (
	oldKorean   = "old 김/철수"
	maxAmount   = 1<<53 - 1
	traceParent = "00-7d1f3c5a9b2e4f60a1b2c3d4e5f60718-1a2b3c4d5e6f7081-01"
)

var (
	oldCampaigns = []string{"old-granted", "old-claimable", "old-expired", "old-recalled", "old-draft", "old-halfway"}
	oldPlayers   = harness.Names("old-player", 6)
)

// playStory leaves an instance running that does no background work.
func (r *recorder) playStory() {
	r.recording.Users = append([]string{
		"old-alice", "old-bob", "old-early", "old-rich", "old-poor", oldKorean,
		"old-parked", "old-bounced", "old-dead",
	}, oldPlayers...)
	mailServer := startMailServer(r.t, false)

	r.restart()
	r.openShop()
	r.buy("old-early", "before-email", object{"item_id": "old-potion"}, http.StatusCreated)
	r.AwaitEffects()

	r.restart(mailServer.flag("smtp"))
	r.AwaitConsumers("purchased.email", 1)
	r.trade()
	r.sendCampaigns()
	r.AwaitEffects()
	r.awaitNone(unhandled("email")+` AND user_id <> 'old-early'`, `email_queue`, `unfolded_sales`)
	r.Exec(`DELETE FROM outbox_finished`) // as retention does

	// From here on the subscriber's queue fills, and sales stay unfolded.
	r.subscribe()
	r.SetTrap(harness.Snare{On: "DELETE ON unfolded_sales", Raise: harness.PlainError})
	r.makeDeadLetters(mailServer)
	mailServer.down.Store(true)
	r.buy("old-alice", "email-waits", object{"item_id": "old-potion"}, http.StatusCreated)
	r.awaitCount(1, `email_queue WHERE last_error <> ''`)

	r.restart(mailServer.flag("smtp"), "--roles=api,dispatcher")
	r.refund(r.buy("old-alice", "in-broker", object{"item_id": "old-potion"}, http.StatusCreated), "refund-in-broker", http.StatusCreated)
	r.buy(oldKorean, "in-broker", object{"item_id": "old-물약"}, http.StatusCreated)
	r.awaitNone(`outbox_events WHERE aggregate <> 'old-dead'`)
	r.killDuringCampaign()

	r.restart("--roles=api")
	r.refund(r.buy("old-alice", "in-outbox", object{"item_id": "old-sword"}, http.StatusCreated), "refund-in-outbox", http.StatusCreated)
	r.buy("old-bob", "in-outbox", object{"item_id": "old-potion", "quantity": 2}, http.StatusCreated)
	r.command(claimCall(r.shop.Client, oldKorean, "old-claimable"), http.StatusOK)
	require.Equal(r.t, "running", r.shop.Get("/campaigns/old-halfway").Text("state"))
	require.NotZero(r.t, r.Count(`SELECT count(*) FROM unfolded_sales`))
	require.Equal(r.t, 6, r.Count(`SELECT count(DISTINCT kind) FROM ledger`))
}

func (r *recorder) openShop() {
	r.shop.PutItem("old-potion", 10)
	r.shop.PutItem("old-gift", 0)
	r.shop.PutItem("old-sword", 100, object{"stock": 5, "per_user_limit": 1})
	r.shop.PutItem("old-crown", 50, object{"stock": 1})
	r.shop.PutItem("old-물약", 3, object{"name": `물약 "大"`, "currency": "gem", "sale_starts_at": "2020-01-01T00:00:00Z", "sale_ends_at": "2200-01-01T00:00:00Z"})
	r.shop.PutItem("old-medal", 1, object{"active": false})
	for _, user := range []string{"old-alice", "old-bob", "old-early", "old-parked", "old-bounced", "old-dead"} {
		r.post(user, "credits", "fund", object{"amount": 1000}, http.StatusCreated)
	}
	for _, user := range []string{"old-alice", "old-early", "old-bounced", "old-dead"} {
		r.shop.Put(harness.UserPath(user, "contact"), object{"email": user + "@example.com"}).Expect(http.StatusOK)
	}
}

// trade has each of the five commands succeed and be refused, with and without their optional fields.
func (r *recorder) trade() {
	const created, refused = http.StatusCreated, http.StatusConflict
	r.post(oldKorean, "credits", `"quoted \" key"`, object{"amount": 30, "currency": "gem", "reason": "충전, \"first\""}, created)
	r.post("old-rich", "credits", "fill", object{"amount": maxAmount}, created)
	r.post("old-rich", "credits", "overflow", object{"amount": 1}, refused)
	r.post("old-alice", "debits", "debit", object{"amount": 7, "reason": "a correction"}, created)
	r.post(oldKorean, "debits", "debit-gems", object{"amount": 2, "currency": "gem", "reason": "a correction"}, created)
	r.post("old-alice", "debits", "debit-too-much", object{"amount": 99999, "reason": "a correction"}, refused)

	potions := r.buy("old-alice", "buy-potions", object{"item_id": "old-potion", "quantity": 3, "expected_price": 10}, created)
	r.buy("old-alice", "buy-gift", object{"item_id": "old-gift", "expected_price": 0}, created)
	r.buy("old-alice", "buy-crown", object{"item_id": "old-crown"}, created)
	r.buy("old-bob", "buy-sword", object{"item_id": "old-sword"}, created)
	r.buy(oldKorean, "buy-for-gems", object{"item_id": "old-물약", "quantity": 2}, created)
	r.buy("old-bob", "over-limit", object{"item_id": "old-sword"}, refused)
	r.buy("old-bob", "sold-out", object{"item_id": "old-crown"}, refused)
	r.buy("old-bob", "other-price", object{"item_id": "old-potion", "expected_price": 9}, refused)
	r.buy("old-bob", "not-on-sale", object{"item_id": "old-medal"}, refused)
	r.buy("old-poor", "no-money", object{"item_id": "old-potion"}, refused)
	// Judged again, this one would succeed: only the stored refusal explains its replay.
	r.buy(oldKorean, "no-gold-yet", object{"item_id": "old-potion"}, refused)
	r.post(oldKorean, "credits", "gold", object{"amount": 50}, created)

	r.post("old-alice", "consumptions", "drink", object{"item_id": "old-potion"}, created)
	r.post(oldKorean, "consumptions", "drink-two", object{"item_id": "old-물약", "quantity": 2}, created)
	r.post("old-bob", "consumptions", "drink-nothing", object{"item_id": "old-potion"}, refused)
	r.refund(potions, "refund-consumed", refused)
	sword := r.buy("old-alice", "buy-to-refund", object{"item_id": "old-sword"}, created)
	r.refund(sword, "refund", created)
	r.refund(sword, "refund-again", refused)
}

func (r *recorder) sendCampaigns() {
	several := object{"currencies": object{"gold": 20, "gem": 5}, "items": object{"old-medal": 1, "old-gift": 2, "old-물약": 1}}
	gold := object{"currencies": object{"gold": 3}}
	claimable := object{"delivery": "claim", "publish_events": true, "expires_at": "2200-01-01T00:00:00Z"}

	r.send("old-granted", several, object{"publish_events": true}, "old-alice", "old-bob", "old-rich")
	r.send("old-claimable", several, claimable, "old-alice", "old-bob", oldKorean)
	r.send("old-expired", gold, claimable, "old-bob")
	r.send("old-recalled", gold, object{"delivery": "claim"}, "old-alice", "old-bob")
	r.command(claimCall(r.shop.Client, "old-alice", "old-claimable"), http.StatusOK)
	r.command(claimCall(r.shop.Client, "old-alice", "old-recalled"), http.StatusOK)
	r.shop.Post("/campaigns/old-recalled/cancel", "", nil).Expect(http.StatusOK)
	r.Exec(`UPDATE campaigns SET expires_at = $1 WHERE campaign_id = 'old-expired'`, time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC))
	r.draft("old-draft", gold, nil, "old-alice", "old-bob")
}

// makeDeadLetters leaves one of the mail consumer, one of e-mail and one of the
// dispatcher with an event behind it. It skips another e-mail.
func (r *recorder) makeDeadLetters(mailServer *mailServer) {
	potion := object{"item_id": "old-potion"}
	broken := r.SetTrap(harness.Snare{On: "INSERT ON mailbox", When: "NEW.user_id = 'old-parked'", Raise: harness.PlainError})
	mailServer.replies.Store("old-bounced@example.com", &smtp.SMTPError{Code: 550, EnhancedCode: smtp.EnhancedCode{5, 1, 1}, Message: "no such user"})
	r.buy("old-bounced", "email-skipped", potion, http.StatusCreated)
	r.awaitCount(1, `outbox_parked`)
	r.shop.Post("/outbox/dead/all/skip", "", object{"reason": "told by other means"}).Expect(http.StatusOK)
	r.buy("old-parked", "mail-parked", potion, http.StatusCreated)
	r.buy("old-bounced", "email-parked", potion, http.StatusCreated)
	r.awaitCount(2, `outbox_parked`)
	r.awaitNone(`outbox_events`)
	broken.Disarm()

	// No queue takes this type, so the broker returns the event.
	r.restart("--roles=api")
	r.buy("old-dead", "event-dead", potion, http.StatusCreated)
	r.Exec(`UPDATE outbox_events SET type = 'nobody.listens'`)
	r.restart(mailServer.flag("smtp"), "--outbox-max-attempts=1")
	r.awaitCount(1, `outbox_events WHERE status = 'DEAD'`)
	r.Exec(`UPDATE outbox_events SET type = 'purchase.completed'`)
	r.buy("old-dead", "event-held-back", potion, http.StatusCreated)
}

func (r *recorder) killDuringCampaign() {
	r.draft("old-halfway", object{"currencies": object{"gold": 5}, "items": object{"old-medal": 1}}, object{"publish_events": true}, oldPlayers...)
	// The error halves the chunk. Its second half then meets the stall.
	r.SetTrap(harness.Snare{On: "INSERT ON mailbox", When: "NEW.user_id = 'old-player-0'", Raise: harness.PlainError, Times: 1})
	stall := r.SetTrap(harness.Snare{On: "INSERT ON mailbox", When: "NEW.user_id = 'old-player-5'"})
	r.shop.Post("/campaigns/old-halfway/start", "", nil).Expect(http.StatusOK)
	stall.AwaitCatch()
	r.shop.Kill()
	r.shop = nil
	// Its COMMIT is sent already, and would run if the stall ended.
	r.Exec(`SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
		WHERE datname = current_database() AND state = 'active' AND query LIKE '%INSERT INTO mailbox%' AND pid <> pg_backend_pid()`)
	require.Equal(r.t, len(oldPlayers)/2, r.Count(`SELECT delivered FROM campaign_progress WHERE campaign_id = 'old-halfway'`))
}

func (r *recorder) subscribe() {
	const name = harness.SubscriberQueue
	r.OnBroker(func(channel *amqp.Channel) {
		_, err := channel.QueueDeclare(name, true, false, false, false, amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeQuorum})
		require.NoError(r.t, err)
		require.NoError(r.t, channel.QueueBind(name, "purchase.*", harness.EventExchange, false, nil))
	})
}

func (r *recorder) draft(id string, reward, more object, users ...string) {
	content := object{"subject": "About " + id, "body": "죄송합니다. Here is something for you.", "reward": reward}
	maps.Copy(content, more)
	r.shop.Put("/campaigns/"+id, content).Expect(http.StatusOK)
	r.shop.Post("/campaigns/"+id+"/recipients", "", strings.Join(slices.Concat([]string{"user_id"}, users), "\n")).Expect(http.StatusOK)
}

func (r *recorder) send(id string, reward, more object, users ...string) {
	r.draft(id, reward, more, users...)
	r.shop.Post("/campaigns/"+id+"/start", "", nil).Expect(http.StatusOK)
	r.awaitCampaign(id)
}

func (r *recorder) awaitCampaign(id string) {
	harness.Await(r.t, id+" is done", func() bool { return r.shop.Get("/campaigns/"+id).Text("state") == "done" })
}

func (r *recorder) command(call harness.Call, status int) harness.Response {
	r.t.Helper()
	exchange, response := r.exchange(call, status)
	r.recording.Commands = append(r.recording.Commands, exchange)
	return response
}

func (r *recorder) post(user, resource, key string, body object, status int) {
	r.t.Helper()
	r.command(harness.Call{Method: http.MethodPost, Path: harness.UserPath(user, resource), Key: key, Body: body}, status)
}

func (r *recorder) buy(user, key string, body object, status int) (purchaseID string) {
	r.t.Helper()
	call := harness.Call{Method: http.MethodPost, Path: "/purchase", Key: key, Body: body}
	body["user_id"] = user
	if user == oldKorean {
		call.Header = http.Header{"Traceparent": {traceParent}}
	}
	if purchaseID = r.command(call, status).Text("purchase_id"); purchaseID != "" {
		r.purchases = append(r.purchases, purchaseID)
	}
	return purchaseID
}

func (r *recorder) refund(purchaseID, key string, status int) {
	r.t.Helper()
	r.command(harness.Call{Method: http.MethodPost, Path: "/purchases/" + purchaseID + "/refund", Key: key, Body: object{"reason": "by mistake"}}, status)
}
