//go:build release

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

func startReleased(t *testing.T, system *harness.System, flags ...string) *harness.Instance {
	t.Helper()
	require.NotEmpty(t, *releaseProgram, "-release.program")
	system.Program = *releaseProgram
	defer func() { system.Program = "" }()
	old := system.Start(flags...)
	old.Unchecked = true // openapi.yaml describes the present build
	return old
}

func stopReleased(t *testing.T, old *harness.Instance) {
	t.Helper()
	assert.Zero(t, old.Stop())
	assert.Empty(t, regexp.MustCompile(`.*(OUTBOX_DEAD_LETTER|INTERNAL_ERROR).*`).FindAllString(old.Log(), 3))
}

// A rollingLoad sends all five commands to the old instance, and after a 503 to the new one.
type rollingLoad struct {
	t       *testing.T
	old     *harness.Instance
	present atomic.Pointer[harness.Instance]
	stopped atomic.Bool // the old instance

	mu   sync.Mutex
	told []harness.Exchange
}

func (l *rollingLoad) post(path string, body object) (answer harness.Response) {
	encoded, _ := json.Marshal(body)
	call := harness.Exchange{Method: http.MethodPost, Path: path, Key: harness.NewKey(), Body: encoded}
	for door := l.old; l.t.Context().Err() == nil; door = cmp.Or(l.present.Load(), l.old) {
		answer, err := door.Try(l.t.Context(), call.Call())
		if err != nil || answer.Status == http.StatusServiceUnavailable {
			assert.True(l.t, err == nil || l.stopped.Load() || l.t.Failed(), "%v", err)
			time.Sleep(5 * time.Millisecond)
			continue
		}
		assert.Contains(l.t, []int{http.StatusCreated, http.StatusConflict}, answer.Status, answer.Body)
		call.Status, call.Answer = answer.Status, answer.JSON()
		l.mu.Lock()
		defer l.mu.Unlock()
		l.told = append(l.told, call)
		return answer
	}
	return answer
}

func (l *rollingLoad) play(user string) {
	l.post(harness.UserPath(user, "credits"), object{"amount": 3})
	l.post("/purchase", object{"user_id": user, "item_id": "relic"})
	if bought := l.post("/purchase", object{"user_id": user, "item_id": "potion"}); bought.Status == http.StatusCreated {
		l.post("/purchases/"+bought.Text("purchase_id")+"/refund", object{"reason": "regret"})
	}
	l.post(harness.UserPath(user, "consumptions"), object{"item_id": "relic"})
	l.post(harness.UserPath(user, "debits"), object{"amount": 2, "reason": "a fine"})
}

func (l *rollingLoad) awaitMore(count int) {
	answered := func() int {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(l.told)
	}
	count += answered()
	harness.Await(l.t, "requests are answered", func() bool { return answered() >= count })
}

func TestRollingUpgradeUnderLoad(t *testing.T) {
	const recipients = 20000
	system, mailServer := harness.New(t), startMailServer(t, false)
	old := startReleased(t, system, mailServer.flag("smtp"))
	old.PutItem("potion", 1)
	old.PutItem("relic", 1, object{"stock": 1e6})
	old.Put("/users/player-0/contact", object{"email": "player@example.com"}).Expect(http.StatusOK)
	old.Put("/campaigns/gift", object{"subject": "s", "body": "b", "publish_events": true, "reward": object{"items": object{"potion": 1}}}).Expect(http.StatusOK)
	old.Post("/campaigns/gift/recipients", "", "user_id\n"+strings.Join(harness.Names("player", recipients), "\n")).Expect(http.StatusOK)
	harness.Binary(t) // built now, while there is no load

	load := &rollingLoad{t: t, old: old}
	ending, end := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	t.Cleanup(clients.Wait)
	for _, user := range harness.Names("player", 16) {
		clients.Go(func() {
			for ending.Err() == nil {
				load.play(user)
			}
		})
	}
	load.awaitMore(1000)
	old.Post("/campaigns/gift/start", "", nil).Expect(http.StatusOK)
	present := system.Start(mailServer.flag("smtp"))
	present.Unchecked = true
	load.present.Store(present)
	t.Log("tries of the migration that met a lock:", strings.Count(present.Log(), "MIGRATION_WAITING"))
	assert.Equal(t, "running", present.Get("/campaigns/gift").Text("state"), "the upgrade met the campaign")
	load.awaitMore(1000)
	load.stopped.Store(true)
	stopReleased(t, old)
	load.awaitMore(300)
	end()
	clients.Wait()

	assertReplays(t, present, load.told)
	moved := slices.DeleteFunc(load.told, func(e harness.Exchange) bool { return e.Status != http.StatusCreated })
	assert.Equal(t, len(moved), system.Count(`SELECT count(*) FROM ledger WHERE kind <> 'reward'`))
	harness.Await(t, "the campaign ends", func() bool { return present.Get("/campaigns/gift").Text("state") == "done" })
	assert.Equal(t, recipients, system.Count(`SELECT count(*) FROM ledger WHERE kind = 'reward'`))
	harness.Await(t, "every receipt arrives", func() bool {
		return system.Count(`SELECT (SELECT count(*) FROM ledger WHERE kind IN ('purchase', 'refund')) - (SELECT count(purchase_id) FROM mailbox)`) == 0
	})
	awaitCleanAudit(t, system)
}

func TestRollingUpgradeLeavesNothingToMisread(t *testing.T) {
	system := harness.New(t)
	recording := system.LoadRelease(*releaseName)
	mailServer := startMailServer(t, false)
	old := startReleased(t, system, mailServer.flag("smtp"))
	present := system.Start(mailServer.flag("smtp"))
	calls := useWhatIsNew(t, present)
	for _, exchange := range slices.Concat(recording.Commands, recording.Stored) {
		calls = append(calls, exchange.Call())
	}
	for _, call := range calls {
		// Background work may come between two answers, so they get a few tries to agree.
		var answer, right harness.Response
		for range 5 {
			before := old.Do(call)
			right, answer = present.Do(call), old.Do(call)
			if answer.Body == before.Body {
				break
			}
		}
		if answer.Status == http.StatusServiceUnavailable {
			continue
		}
		what := call.Method + " " + call.Path + " " + call.Key
		if assert.Equal(t, right.Status, answer.Status, "%s: %s", what, answer.Body) {
			harness.AssertKeeps(t, answer.JSON(), right.JSON(), what)
		}
	}
	for _, call := range []harness.Call{
		harness.Purchase("new-ann", "old-potion", "late"),
		{Method: http.MethodPost, Path: "/users/new-ann/credits", Key: "late-credit", Body: object{"amount": 1, "currency": "undeclared"}},
		{Method: http.MethodPut, Path: "/items/bundle", Body: object{"name": "Overwritten", "price": 1}},
		{Method: http.MethodPut, Path: "/campaigns/by-row-draft", Body: object{"subject": "s", "body": "b", "reward": object{"currencies": object{"gold": 1}}}},
		{Method: http.MethodPost, Path: "/campaigns/by-row-draft/recipients", Body: "user_id\nold-bob\n"},
		{Method: http.MethodPost, Path: "/campaigns/by-row-draft/start"},
		{Method: http.MethodPost, Path: "/campaigns/later/pause"},
		{Method: http.MethodPost, Path: "/campaigns/later/start"},
		{Method: http.MethodPost, Path: "/outbox/dead/all/skip", Body: object{"reason": "r"}},
		{Method: http.MethodPost, Path: "/outbox/dead/all/redrive"},
		claimCall(present.Client, "new-ann", "by-row"),
	} {
		answer := old.Do(call)
		assert.Equal(t, http.StatusServiceUnavailable, answer.Status, "%s %s: %s", call.Method, call.Path, answer.Body)
	}
	stopReleased(t, old)
	present.Post("/outbox/dead/all/redrive", "", nil).Expect(http.StatusOK)
	awaitCleanAudit(t, system)
}

// useWhatIsNew stores what the released build cannot. It returns the calls of that build which would meet it.
func useWhatIsNew(t *testing.T, shop *harness.Instance) (calls []harness.Call) {
	t.Helper()
	const user = "new-ann"
	post := func(path, key string, body any) harness.Response {
		return shop.Post(path, key, body).Expect(http.StatusCreated)
	}
	shop.Credit(user, 1000)
	shop.PutItem("bundle", 30, object{"contents": object{"currencies": object{"gem": 5}, "items": object{"old-potion": 2, "old-gift": 1}}})
	shop.PutItem("silent", 1, object{"receipt": false})
	bundle := harness.Purchase(user, "bundle", "bundle")
	purchases := []string{
		shop.Do(bundle).Expect(http.StatusCreated).Text("purchase_id"),
		shop.Buy(user, "silent").Expect(http.StatusCreated).Text("purchase_id"),
		post("/purchase", "cart", object{"user_id": user, "items": []object{{"item_id": "old-potion", "quantity": 2}, {"item_id": "old-sword"}}}).Text("purchase_id"),
	}
	post("/purchases/"+purchases[2]+"/refund", "part", object{"reason": "in part", "give_back": object{"currencies": object{"gold": 5}}})
	post(harness.UserPath(user, "operations"), "craft", object{"take": object{"items": object{"old-potion": 1}}, "give": object{"currencies": object{"gem": 1}}})

	for id, content := range map[string]object{
		"by-row":       {"delivery": "claim", "reward_columns": object{"currencies": object{"gold": "gold"}}},
		"by-row-draft": {"reward_columns": object{"currencies": object{"gold": "gold"}}},
		"later":        {"starts_at": "2200-01-01T00:00:00Z", "reward": object{"currencies": object{"gold": 1}}},
	} {
		content["subject"], content["body"] = "Hello", "For you"
		shop.Put("/campaigns/"+id, content).Expect(http.StatusOK)
		shop.Post("/campaigns/"+id+"/recipients", "", "user_id,gold\n"+user+",12\n").Expect(http.StatusOK)
		if id != "by-row-draft" {
			shop.Post("/campaigns/"+id+"/start", "", nil).Expect(http.StatusOK)
		}
		calls = append(calls, harness.Call{Method: http.MethodGet, Path: "/campaigns/" + id})
	}
	harness.Await(t, "the reward mail arrives", func() bool { return slices.Contains(shop.MailNames(user), "by-row") })
	mails := shop.Mail("old-bob")
	receipt := mails[slices.IndexFunc(mails, func(mail harness.Mail) bool { return mail.PurchaseID != "" })]
	shop.Do(harness.Call{Method: http.MethodDelete, Path: harness.UserPath("old-bob", "mail/"+receipt.ID)}).Expect(http.StatusNoContent)

	paths := []string{"/campaigns", "/items/bundle", "/readyz"}
	for _, resource := range []string{"wallet", "inventory", "ledger", "purchases", "purchases?idempotency_key=cart", "mail"} {
		paths = append(paths, harness.UserPath(user, resource))
	}
	for _, id := range purchases {
		paths = append(paths, "/purchases/"+id, "/purchases/"+id+"/trail")
	}
	for _, path := range paths {
		calls = append(calls, harness.Call{Method: http.MethodGet, Path: path})
	}
	return append(calls, bundle)
}
