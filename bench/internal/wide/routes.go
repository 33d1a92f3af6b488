package wide

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"

	"github.com/purchased/purchased/bench/internal/lab"
	"github.com/purchased/purchased/purchase"
)

const (
	rewardContent = `{"subject":"A gift","body":"For you.","delivery":"%s","reward":{"currencies":{"coin0":5}}}`
	reasonBody    = `{"reason":"benchmark"}`
	campaignSize  = 20
)

var ofLargeUser = "/users/" + largeUser

// anyPurchases picks from the whole ledger, so that old pages are read too.
func (t *tour) anyPurchases() func(int) string {
	return t.texts(`
		SELECT entry_id FROM ledger TABLESAMPLE SYSTEM (least(100, 100.0 * $1 * 8192 / pg_relation_size('ledger')))
		WHERE kind = 'purchase' AND operation_id IS NULL ORDER BY random() LIMIT $1`, max(t.samples, 100))
}

func (t *tour) anyUser() string { return user(rand.IntN(t.users)) }

func (t *tour) shopRoutes() {
	for _, path := range []string{"/healthz", "/readyz", "/metrics", "/openapi.yaml", "/sales"} {
		t.read("GET "+path, "", fixed(path))
	}
	t.read("GET /sales", "of one item", func(int) string { return "/sales?item_id=" + item(rand.IntN(t.items)) })
	t.pages("GET /sales/items", "/sales/items")
	t.pages("GET /items", "/items")
	t.read("GET /items/{item_id}", "", func(int) string { return "/items/" + item(rand.IntN(t.items)) })
	t.read("GET /users/{user_id}/wallet", "of the large user", fixed(ofLargeUser+"/wallet"))
	t.read("GET /users/{user_id}/wallet", "of any user", func(int) string { return "/users/" + t.anyUser() + "/wallet" })
	for _, list := range []string{"/inventory", "/ledger", "/purchases", "/mail"} {
		t.pages("GET /users/{user_id}"+list, ofLargeUser+list)
		t.read("GET /users/{user_id}"+list, "of any user", func(int) string { return "/users/" + t.anyUser() + list })
	}
	t.read("GET /users/{user_id}/mail/summary", "", fixed(ofLargeUser+"/mail/summary"))
	for _, state := range []string{"unread", "claimable"} {
		t.read("GET /users/{user_id}/mail", state, fixed(ofLargeUser+"/mail?state="+state))
	}
	t.read("GET /users/{user_id}/purchases", "by key", func(n int) string { return ofLargeUser + "/purchases?idempotency_key=" + strconv.Itoa(n) })
	old := t.anyPurchases()
	t.read("GET /purchases/{purchase_id}", "", func(n int) string { return "/purchases/" + old(n) })
	t.read("GET /purchases/{purchase_id}/trail", "", func(n int) string { return "/purchases/" + old(n) + "/trail" })

	bought := tourPrefix + "0"
	t.write("PUT /items/{item_id}", http.StatusOK, `{"name":"New","price":1,"currency":"coin0"}`, func(n int) string { return fmt.Sprint("/items/", tourPrefix, n) })
	t.write("POST /purchase", http.StatusCreated, fmt.Sprintf(`{"user_id":%q,"item_id":%q,"quantity":2}`, largeUser, bought), fixed("/purchase"))
	recent := t.texts(`SELECT entry_id FROM ledger WHERE user_id = $1 AND kind = 'purchase' AND item_id = $2`, largeUser, bought)
	// Half are refunded, so that goods are left to consume.
	t.request("POST /purchases/{purchase_id}/refund", "", false, max(t.writes()/2-1, 1), func(n int) lab.Call {
		return lab.Call{Path: "/purchases/" + recent(n) + "/refund", Body: reasonBody, Want: http.StatusCreated}
	})
	t.write("POST /users/{user_id}/consumptions", http.StatusCreated, fmt.Sprintf(`{"item_id":%q}`, bought), fixed(ofLargeUser+"/consumptions"))
	for _, change := range []string{"/credits", "/debits"} {
		t.write("POST /users/{user_id}"+change, http.StatusCreated, `{"amount":1,"currency":"coin0","reason":"benchmark"}`, fixed(ofLargeUser+change))
	}
	t.write("PUT /users/{user_id}/contact", http.StatusOK, `{"email":"player@example.com"}`, fixed(ofLargeUser+"/contact"))
}

func firstUsers(n int) (users []string) {
	for i := range n {
		users = append(users, user(i))
	}
	return users
}

// busyCampaign starts a campaign that takes long enough to be paused.
func (t *tour) busyCampaign(id string) string {
	const recipients = 20_000
	// Claimable mail to people who never buy: the shop's users and ledger stay as they are.
	strangers := make([]string, recipients)
	for i := range strangers {
		strangers[i] = "stranger" + strconv.Itoa(i)
	}
	t.fail(t.service.Draft(t.ctx, id, fmt.Sprintf(rewardContent, "claim"), strangers))
	t.fail(t.service.Deliver(t.ctx, id, 0))
	return id
}

func (t *tour) campaignRoutes() {
	const route = " /campaigns/{campaign_id}"
	at := func(suffix string) func(int) string {
		return func(n int) string { return fmt.Sprint("/campaigns/", tourPrefix, n, suffix) }
	}
	t.write("PUT"+route, http.StatusOK, fmt.Sprintf(rewardContent, "claim"), at(""))
	t.write("POST"+route+"/recipients", http.StatusOK, lab.RecipientFile(append(firstUsers(campaignSize), largeUser)), at("/recipients"))
	t.write("POST"+route+"/start", http.StatusOK, "", at("/start?allow_new_users=true"))
	for n := range t.writes() + 1 {
		t.fail(t.service.Deliver(t.ctx, fmt.Sprint(tourPrefix, n), campaignSize+1))
	}
	mail := t.texts(`SELECT mail_id FROM mailbox WHERE user_id = $1 AND starts_with(campaign_id, $2)`, largeUser, tourPrefix)
	t.write("POST /users/{user_id}/mail/{mail_id}/claim", http.StatusOK, "", func(n int) string { return ofLargeUser + "/mail/" + mail(n) + "/claim" })
	t.write("POST /users/{user_id}/mail/{mail_id}/read", http.StatusOK, "", func(n int) string { return ofLargeUser + "/mail/" + mail(n) + "/read" })
	t.write("POST /users/{user_id}/mail/claim", http.StatusOK, "", fixed(ofLargeUser+"/mail/claim"))
	t.write("DELETE /users/{user_id}/mail/{mail_id}", http.StatusNoContent, "", func(n int) string { return ofLargeUser + "/mail/" + mail(n) })
	t.write("POST"+route+"/retry", http.StatusOK, "", at("/retry"))

	busy := "/campaigns/" + t.busyCampaign(tourPrefix+"busy")
	t.write("POST"+route+"/pause", http.StatusOK, "", fixed(busy+"/pause"))
	t.read("GET /campaigns", "", fixed("/campaigns"))
	t.read("GET"+route, "", fixed(busy))
	t.read("GET"+route+"/failures", "", fixed(busy+"/failures"))
	t.write("POST"+route+"/cancel", http.StatusOK, "", fixed(busy+"/cancel"))
}

// deadLetters returns a function that makes a dead letter and returns its id.
// Each is a second copy of a real event, so neither redrive nor skip changes the books.
func (t *tour) deadLetters() func() string {
	purchases, made := t.anyPurchases(), 0
	return func() string {
		made++
		id, _ := purchase.ParseEntryID(purchases(made))
		entry, err := purchase.NewShop(t.db.Pool, t.db.Pool, purchase.Config{}).Purchase(t.ctx, id)
		if t.fail(err); err == nil {
			event := entry.Event(nil)
			event.Aggregate = ""
			t.fail(t.db.AppendDead(t.ctx, event))
		}
		return t.texts(`SELECT max(seq) FROM outbox_events WHERE dead_at IS NOT NULL`)(0)
	}
}

// skipAll clears what a part of the tour left in the outbox.
func (t *tour) skipAll() {
	_, err := t.service.Call(t.ctx, lab.Call{Method: http.MethodPost, Path: "/outbox/dead/all/skip", Body: reasonBody})
	t.fail(err)
}

func (t *tour) outboxRoutes() {
	letter := t.deadLetters()
	for _, action := range []string{"/redrive", "/skip"} {
		t.write("POST /outbox/dead/{letter_id}"+action, http.StatusOK, reasonBody, func(int) string { return "/outbox/dead/" + letter() + action })
	}
	letter()
	defer t.skipAll()
	for _, path := range []string{"/outbox", "/outbox/dead", "/outbox/actions"} {
		t.read("GET "+path, "", fixed(path))
	}
}
