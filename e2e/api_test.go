package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

const maxWhole = 1<<53 - 1

// holdingsOf is all that a client can see of what a user has.
func holdingsOf(shop *harness.Instance, user string) string {
	var all strings.Builder
	for _, resource := range []string{"wallet", "inventory", "ledger"} {
		all.WriteString(shop.Get(harness.UserPath(user, resource)).Expect(http.StatusOK).Body)
	}
	return all.String()
}

func TestEveryRouteAsksForTheTokenThatTheContractNames(t *testing.T) {
	t.Parallel()
	const rotated = "the-next-service-token"
	shop := harness.New(t).Start("--service-token", harness.ServiceToken+", "+rotated)
	contract, err := harness.Contract()
	require.NoError(t, err)
	for pattern, item := range contract.Paths.Map() {
		for method, operation := range item.Operations() {
			call := harness.Call{Method: method, Path: regexp.MustCompile(`\{\w+\}`).ReplaceAllString(pattern, "1")}
			schemes := len(*operation.Security)
			for token, denial := range map[string]int{"": 401, "wrong-but-long-enough-token": 401, harness.ServiceToken: 403, rotated: 403, harness.OperatorToken: 0} {
				caller := *shop.Client
				caller.Token = token
				response := caller.Do(call)
				if denial == 401 && schemes > 0 || denial == 403 && schemes == 1 {
					assert.Equal(t, denial, response.Status, "%s %s", method, pattern)
				} else {
					assert.NotContains(t, []int{401, 403, 405, 500}, response.Status, "%s %s", method, pattern)
					assert.NotContains(t, response.Body, "no such route", "%s %s", method, pattern)
				}
			}
		}
	}
	shop.Get("/nowhere").ExpectProblem(404, "not_found")
	shop.Get("/purchase").ExpectProblem(405, "method_not_allowed")
}

func TestBadInputIsNamedAndMovesNothing(t *testing.T) {
	t.Parallel()
	shop := harness.New(t).Start()
	shop.PutItem("gem", 10)
	shop.Credit("ann", 100)
	before := holdingsOf(shop, "ann")
	const ids = `{"user_id":"ann","item_id":"gem"`

	for body, named := range map[string]string{
		ids + `,"price":1}`:                      `"price" is unknown`,
		ids + `,"Quantity":1}`:                   `"Quantity" is unknown`,
		ids + `,"item_id":"gem"}`:                `"item_id" is repeated`,
		ids + `} {}`:                             "not one JSON value",
		ids:                                      "not one JSON value",
		`[]`:                                     "must be a JSON object",
		``:                                       "user_id is required",
		ids + `,"quantity":"1"}`:                 `"quantity" must be a whole number`,
		ids + `,"quantity":1.5}`:                 `"quantity" must be a whole number`,
		ids + `,"quantity":0}`:                   "quantity must be a whole number from 1",
		ids + `,"quantity":-1}`:                  "quantity must be a whole number from 1",
		ids + `,"quantity":9007199254740992}`:    "quantity must be a whole number from 1",
		ids + `,"quantity":9223372036854775808}`: `"quantity" must be a whole number`,
		ids + `,"expected_price":-1}`:            "expected_price must be",
		`{"user_id":1e3,"item_id":"gem"}`:        `"user_id" must be a string or an integer`,
		`{"user_id":{},"item_id":"gem"}`:         `"user_id" must be a string or an integer`,
		`{"user_id":"ann ","item_id":"gem"}`:     "user_id begins or ends with a space",
		`{"user_id":"a\u0000","item_id":"gem"}`:  "user_id contains a control character",
		"{\"user_id\":\"\xff\"}":                 "invalid UTF-8",
		`{"user_id":"ann"}`:                      "item_id is required",
		`{"user_id":"ann","item_id":"` + strings.Repeat("é", 64) + `x"}`: "item_id has 129 bytes",
	} {
		assert.Contains(t, shop.Post("/purchase", "k", body).ExpectProblem(400, "invalid_request").Text("detail"), named)
	}
	shop.Post("/purchase", "", ids+`}`).ExpectProblem(400, "idempotency_key_required")
	shop.Post("/purchase", `""`, ids+`}`).ExpectProblem(400, "idempotency_key_required")
	shop.Post("/purchase", strings.Repeat("k", 256), ids+`}`).ExpectProblem(400, "invalid_request")
	shop.Post("/purchase", "clé", ids+`}`).ExpectProblem(400, "invalid_request")
	shop.Post("/purchase", "k", fmt.Sprintf("%-65537s", ids+`}`)).ExpectProblem(413, "body_too_large")
	shop.Post("/purchase", "k", `{"user_id":"ann","item_id":"Gem"}`).ExpectProblem(404, "item_not_found")
	shop.Post("/purchase", "2^31", ids+`,"quantity":2147483648}`).ExpectProblem(409, "insufficient_funds")
	shop.Post("/users/ann/debits", "k", `{"amount":1}`).ExpectProblem(400, "invalid_request")
	shop.Post("/users/ann/credits", "k", `{"amount":1,"reason":"\u0000"}`).ExpectProblem(400, "invalid_request")
	shop.Post("/users/ann/debits", "gems", `{"amount":1,"currency":"gems","reason":"r"}`).ExpectProblem(409, "insufficient_funds")
	shop.Post("/users/ann/consumptions", "use", `{"item_id":"gem"}`).ExpectProblem(409, "insufficient_items")
	shop.Post("/purchases/nonsense/refund", "k", `{"reason":"r"}`).ExpectProblem(404, "purchase_not_found")
	for _, item := range []string{`{"name":"n"}`, `{"price":1}`, `{"name":"n","price":1,"stock":-1}`, `{"name":"n","price":1,"sale_ends_at":"tomorrow"}`} {
		shop.Put("/items/gem", item).ExpectProblem(400, "invalid_request")
	}
	for _, path := range []string{"/items?limit=0", "/items?limit=1001", "/items?cursor=abc", "/users/%00/wallet", "/users/%FF/mail", "/sales?item=gem", "/sales?from=1/2/2027"} {
		shop.Get(path).ExpectProblem(400, "invalid_request")
	}
	assert.Equal(t, before, holdingsOf(shop, "ann"))

	// Just inside each limit, and with a key that only unpinned refusals have used.
	shop.Post("/purchase", "k", fmt.Sprintf("%-65536s", ids+`}`)).Expect(201)
	shop.Post("/purchase", strings.Repeat("k", 255), "\uFEFF"+ids+`}`).Expect(201)
	shop.Credit(strings.Repeat("é", 64), 1)
	shop.Get("/items?limit=1000").Expect(200)
}

func TestOneKeyHasOneOutcome(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop, other := system.Start(), system.Start()
	shop.PutItem("7", 10)
	const buy = `{"user_id":"42","item_id":"7"}`

	refused := shop.Post("/purchase", "too early", buy).ExpectProblem(409, "insufficient_funds")
	shop.Credit("42", 100)
	late := other.Post("/purchase", "too early", buy)
	assert.Equal(t, []any{409, refused.Body, true}, []any{late.Status, late.Body, late.Replayed()})

	copies := make([]harness.Response, 20)
	var senders sync.WaitGroup
	for i := range copies {
		senders.Go(func() { copies[i] = []*harness.Instance{shop, other}[i%2].Post("/purchase", "k", buy) })
	}
	senders.Wait()
	firsts := 0
	for _, response := range copies {
		assert.Equal(t, copies[0].Body, response.Expect(201).Body)
		if !response.Replayed() {
			firsts++
		}
	}
	assert.Equal(t, 1, firsts)

	shop.PutItem("7", 99)
	shop.Kill()
	shop = system.Start()
	respelt := shop.Post("/purchase", `"k"`, ` { "quantity": 1, "item_id": 7, "user_id": 42 } `).Expect(201)
	assert.Equal(t, copies[0].Body, respelt.Body)
	shop.Post("/purchase", "k", `{"user_id":"42","item_id":"7","quantity":2}`).ExpectProblem(422, "idempotency_key_reused")
	shop.Post("/users/42/credits", "k", `{"amount":1}`).ExpectProblem(422, "idempotency_key_reused")
	assert.False(t, shop.Post("/users/43/credits", "k", `{"amount":1}`).Expect(201).Replayed(), "a key's scope is its user")
	assert.True(t, shop.Post("/users/43/credits", "k", `{"amount":1,"currency":"gold"}`).Expect(201).Replayed())
	assert.EqualValues(t, 90, shop.Gold("42"))
	assert.Contains(t, shop.Get("/users/42/purchases?idempotency_key=k").Body, respelt.Text("purchase_id"))
	assert.Empty(t, harness.List[any](shop.Client, "/users/42/purchases?idempotency_key=too+early"))
}

func TestSupportOperationsHappenOnceHoweverOftenSent(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	thrice := func(path string, body harness.Object) harness.Response {
		key := harness.NewKey()
		first := shop.Post(path, key, body)
		after := holdingsOf(shop, "ann")
		for range 2 {
			again := shop.Post(path, key, body)
			assert.Equal(t, []any{first.Status, first.Body, true}, []any{again.Status, again.Body, again.Replayed()})
		}
		assert.Equal(t, after, holdingsOf(shop, "ann"))
		return first
	}
	terms, buy, why := harness.Object{"stock": 5, "per_user_limit": 1}, harness.Object{"user_id": "ann", "item_id": "gem"}, harness.Object{"reason": "misclick"}
	shop.PutItem("gem", 10, terms)
	thrice("/users/ann/credits", harness.Object{"amount": 100}).Expect(201)
	thrice("/users/ann/debits", harness.Object{"amount": 5, "reason": "fine"}).Expect(201)
	first := "/purchases/" + thrice("/purchase", buy).Expect(201).Text("purchase_id")
	thrice("/purchase", buy).ExpectProblem(409, "limit_reached")

	shop.PutItem("gem", 30, terms)
	assert.Equal(t, "95", thrice(first+"/refund", why).Expect(201).Text("balance"), "refunded at the price paid")
	assert.Equal(t, "5", shop.Get("/items/gem").Text("remaining"))
	second := "/purchases/" + thrice("/purchase", buy).Expect(201).Text("purchase_id")
	thrice(first+"/refund", why).ExpectProblem(409, "already_refunded")
	thrice("/users/ann/consumptions", harness.Object{"item_id": "gem"}).Expect(201)
	thrice(second+"/refund", why).ExpectProblem(409, "goods_consumed")

	system.AwaitEffects()
	assert.EqualValues(t, 65, shop.Gold("ann"))
	assert.Empty(t, shop.Inventory("ann"))
	assert.Equal(t, harness.Sales{Purchases: 2, Units: 2, Revenue: 40, Refunds: 1}, shop.Sales())
	require.Len(t, shop.Mail("ann"), 3)
	assert.Equal(t, "You returned 1 × The gem and got 10 gold back.", shop.Mail("ann")[1].Body)
	assert.Contains(t, shop.Get(first).Text("refund"), "misclick")
	var trail struct{ Ledger, Events, Effects []any }
	shop.Get(first + "/trail").Decode(&trail)
	assert.Equal(t, []int{2, 2, 4}, []int{len(trail.Ledger), len(trail.Events), len(trail.Effects)})
}

func TestSumsPastInt64AreExact(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	shop.Unchecked = true
	shop.PutItem("planet", 1)
	const buyers = 1025 // the fewest whose full wallets sum past 2^63
	var crowd sync.WaitGroup
	for part := range 25 {
		crowd.Go(func() {
			for n := part; n < buyers; n += 25 {
				shop.Credit(fmt.Sprint(n), maxWhole)
				assert.Equal(t, 201, shop.Post("/purchase", "k", harness.Object{"user_id": n, "item_id": "planet", "quantity": maxWhole}).Status)
			}
		})
	}
	crowd.Wait()
	system.AwaitEffects()

	shop.Unchecked = false
	const sum = "9232379236109515775"
	assert.Contains(t, shop.Get("/sales").Body, `"units":`+sum+`,"revenue":`+sum)
	assert.Equal(t, sum, shop.Get("/items/planet").Text("sold"))
	shop.Credit("0", maxWhole)
	shop.Post("/users/0/credits", "full", `{"amount":1}`).ExpectProblem(409, "balance_limit")
	shop.Buy("0", "planet").ExpectProblem(409, "inventory_limit")
	assert.Equal(t, "0", shop.Get("/outbox").Text("dead"))
}

func TestOddIDsStayTextAndPagesMissNothing(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	ids := []string{`"q",{x}\`, "100%", "NULL", "a b", "a%2Fb", "a+b?c#d", "a/b", "o'; DROP TABLE items", "日本語"} // in byte order
	for _, id := range ids {
		shop.PutItem(id, 1)
		shop.Credit(id, 1)
		assert.Equal(t, id, shop.Get("/items/"+url.PathEscape(id)).Text("item_id"))
		assert.Equal(t, id, shop.Buy(id, id).Expect(201).Text("user_id"))
		assert.Equal(t, map[string]int64{id: 1}, shop.Inventory(id))
		shop.Credit("collector", 1)
		shop.Buy("collector", id).Expect(201)
	}
	system.AwaitEffects()

	type listed struct {
		Item string `json:"item_id"`
	}
	var oldestFirst, newestFirst []listed
	for _, id := range ids {
		oldestFirst, newestFirst = append(oldestFirst, listed{id}), append([]listed{{id}}, newestFirst...)
	}
	assert.Equal(t, oldestFirst, harness.List[listed](shop.Client, "/items?limit=2"))
	assert.Equal(t, oldestFirst, harness.List[listed](shop.Client, "/users/collector/inventory?limit=2"))
	assert.Equal(t, newestFirst, harness.List[listed](shop.Client, "/users/collector/purchases?limit=2"))
	assert.Equal(t, shop.Mail("collector"), harness.List[harness.Mail](shop.Client, "/users/collector/mail?limit=2"))
	assert.Len(t, harness.List[any](shop.Client, "/users/collector/ledger?limit=4"), 2*len(ids))
	assert.Equal(t, "null", shop.Get("/items?limit=9").Text("next_cursor"))
	shop.Get("/users/collector/inventory?cursor="+shop.Get("/items?limit=1").Text("next_cursor")).ExpectProblem(400, "invalid_request")
	assert.NotContains(t, shop.Get("/metrics").Body, "collector")
}
