package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

// whoMay has every route but the plain reads, which are for all staff and, where
// openapi.yaml says so, for the game.
var whoMay = map[string]string{
	"POST /purchase":                             "service admin",
	"POST /users/{user_id}/consumptions":         "service admin",
	"PUT /users/{user_id}/contact":               "service admin",
	"POST /users/{user_id}/mail/claim":           "service admin",
	"POST /users/{user_id}/mail/{mail_id}/claim": "service admin",
	"POST /users/{user_id}/mail/{mail_id}/read":  "service admin",
	"DELETE /users/{user_id}/mail/{mail_id}":     "service admin",
	"POST /users/{user_id}/credits":              "service support admin",
	"POST /users/{user_id}/operations":           "service support admin",
	"POST /users/{user_id}/debits":               "support admin",
	"POST /purchases/{purchase_id}/refund":       "support admin",
	"PUT /items/{item_id}":                       "admin",
	"PATCH /items/{item_id}":                     "admin",
	"DELETE /items/{item_id}":                    "admin",
	"POST /catalogue":                            "admin",
	"PUT /currencies/{currency}":                 "admin",
	"PUT /campaigns/{campaign_id}":               "admin",
	"POST /campaigns/{campaign_id}/recipients":   "admin",
	"POST /campaigns/{campaign_id}/start":        "admin",
	"POST /campaigns/{campaign_id}/pause":        "admin",
	"POST /campaigns/{campaign_id}/cancel":       "admin",
	"POST /campaigns/{campaign_id}/retry":        "admin",
	"POST /outbox/dead/{letter_id}/redrive":      "admin",
	"POST /outbox/dead/{letter_id}/skip":         "admin",
	"GET /staff":                                 "admin",
	"PUT /staff/{name}":                          "admin",
	"DELETE /staff/{name}":                       "admin",
}

func rolesOf(t *testing.T, route string, operation *openapi3.Operation) string {
	require.NotNil(t, operation.Security, "%s does not say who may call it", route)
	forTheGame := slices.ContainsFunc(*operation.Security, func(token openapi3.SecurityRequirement) bool { return token["service"] != nil })
	roles, classified := whoMay[route]
	switch {
	case classified:
		assert.Equal(t, forTheGame, strings.Contains(roles, "service"), route)
		return roles
	case !strings.HasPrefix(route, "GET "):
		require.Fail(t, "add the route to whoMay", route)
	case len(*operation.Security) == 0:
		return "stranger service viewer support admin"
	case forTheGame:
		return "service viewer support admin"
	}
	return "viewer support admin"
}

func TestEveryRouteWithEveryRole(t *testing.T) {
	t.Parallel()
	shop := harness.New(t).Start("--roles", "api")
	callers := map[string]*harness.Client{"stranger": shop.With("staff_unknown"), "service": shop.With(harness.ServiceToken)}
	for _, role := range []string{"viewer", "support", "admin"} {
		callers[role] = shop.Hire("the "+role, role)
	}
	contract, err := harness.Contract()
	require.NoError(t, err)
	untried := maps.Clone(whoMay)
	for path, item := range contract.Paths.Map() {
		for method, operation := range item.Operations() {
			route := method + " " + path
			allowed := rolesOf(t, route, operation)
			delete(untried, route)
			for role, caller := range callers {
				caller.Unchecked = true
				got := caller.Do(harness.Call{Method: method, Path: regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "1"), Key: "key"})
				switch {
				case strings.Contains(allowed, role):
					assert.NotContains(t, []int{401, 403, 405, 500}, got.Status, "%s as %s: %s", route, role, got.Body)
					assert.NotContains(t, got.Body, "there is no such route", route)
				case role == "stranger":
					assert.Equal(t, http.StatusUnauthorized, got.Status, route)
				default:
					assert.Equal(t, http.StatusForbidden, got.Status, "%s as %s", route, role)
				}
			}
		}
	}
	assert.Empty(t, untried)
}

// logOf returns the log's records as text, oldest first.
func logOf(shop *harness.Client, query string) (lines []string) {
	for _, record := range slices.Backward(harness.List[struct {
		Actor, Action, Subject, Reason string
		Changes                        []struct{ Field, From, To json.RawMessage }
	}](shop, "/actions?limit=5"+query)) {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s %s%s", record.Actor, record.Action, record.Subject, record.Reason,
			strings.Trim(fmt.Sprintf("%s", record.Changes), "[]"))))
	}
	return lines
}

func TestTheLogSaysWhoDidWhat(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	ada, game := shop.Hire("ada", "admin"), shop.With(harness.ServiceToken)
	mina := ada.Hire("민아", "support")
	for range 2 { // the second time changes nothing
		ada.PutItem("potion", 10)
		ada.Put("/currencies/gem", harness.Object{}).Expect(http.StatusOK)
	}
	ada.Post("/catalogue?dry_run=true", "", "item_id,price\npotion,1\n").Expect(http.StatusOK)
	ada.Post("/catalogue", "", "item_id,price\npotion,30\n").Expect(http.StatusOK)

	game.Credit("ann", 100)
	id := game.Buy("ann", "potion").Expect(http.StatusCreated).Text("purchase_id")
	gold := harness.Object{"currencies": harness.Object{"gold": 20}}
	for resource, body := range map[string]harness.Object{"credits": {"amount": 1}, "debits": {"amount": 1}, "operations": {"give": gold}} {
		assert.Contains(t, mina.Post(harness.UserPath("ann", resource), "why", body).Expect(http.StatusBadRequest).Text("detail"), "reason is required")
	}
	mina.Post("/users/ann/debits", "too much", harness.Object{"amount": 1000, "reason": "no"}).Expect(http.StatusConflict)
	for range 2 {
		mina.Post("/purchases/"+id+"/refund", "refund", harness.Object{"give_back": gold, "reason": "overcharged"}).Expect(http.StatusCreated)
	}
	shop.Credit("ann", 1) // the operator needs no reason

	ada.Put("/campaigns/gift", harness.Object{"subject": "Hi", "body": "Hello", "reward": gold}).Expect(http.StatusOK)
	ada.Post("/campaigns/gift/recipients", "", "user_id\nann\n").Expect(http.StatusOK)
	ada.Post("/campaigns/gift/start", "", nil).Expect(http.StatusOK)
	harness.Await(t, "the gift is paid", func() bool { return shop.Gold("ann") == 111 })
	letter := system.Count(`
		INSERT INTO outbox_events (status, due_at, dead_at, event_id, aggregate, type, data, last_error)
		VALUES ('DEAD', NULL, now(), 'lost', 'bob', 'reward.granted', '{}', 'rejected') RETURNING seq`)
	ada.Post(fmt.Sprintf("/outbox/dead/%d/skip", letter), "", harness.Object{"reason": "unwanted"}).Expect(http.StatusOK)

	want := []string{
		`operator staff.add ada {"role" null "admin"}`,
		`ada staff.add 민아 {"role" null "support"}`,
		`ada item.create potion {"name" "" "The potion"} {"price" null 10} {"currency" null "gold"}`,
		`ada currency.declare gem {"currency" null "gem"}`,
		`ada item.update potion {"price" 10 30}`,
		`민아 user.refund ann overcharged`,
		`operator user.credit ann`,
		`ada campaign.put gift {"body" "" "Hello"} {"delivery" "" "grant"} {"reward" {} {"currencies":{"gold":20}}} {"state" "" "draft"} {"subject" "" "Hi"}`,
		`ada campaign.upload gift {"recipients" 0 1}`,
		`ada campaign.start gift {"state" "draft" "running"}`,
		fmt.Sprintf(`ada letter.skip %d unwanted`, letter),
	}
	assert.Equal(t, want, logOf(mina, ""))
	assert.Equal(t, want[6:7], logOf(mina, "&actor=operator&subject=ann&kind=user"))
	assert.Equal(t, []struct{ Actor string }{{"ada"}, {"operator"}, {"민아"}, {"service"}, {"service"}}, harness.List[struct{ Actor string }](game, "/users/ann/ledger"))
	assert.Equal(t, []struct{ Actor string }{{"ada"}}, harness.List[struct{ Actor string }](mina, "/outbox/actions"))

	t.Run("a change that cannot be recorded does not happen", func(t *testing.T) {
		system.Exec(`ALTER TABLE staff_actions ADD CHECK (false) NOT VALID`)
		system.Exec(`
			INSERT INTO outbox_events (status, due_at, dead_at, event_id, aggregate, type, data, last_error)
			VALUES ('DEAD', NULL, now(), 'kept', 'bob', 'reward.granted', '{}', 'rejected')`)
		for _, call := range []harness.Call{
			{Method: http.MethodPatch, Path: "/items/potion", Body: harness.Object{"price": 1}},
			{Method: http.MethodPut, Path: "/currencies/ruby"},
			{Method: http.MethodPut, Path: "/campaigns/other", Body: harness.Object{"subject": "Hi", "body": "Hello"}},
			{Method: http.MethodPost, Path: "/outbox/dead/all/redrive"},
			{Method: http.MethodPost, Path: "/users/ann/credits", Key: "more", Body: harness.Object{"amount": 1}},
			{Method: http.MethodDelete, Path: "/staff/ada"},
		} {
			assert.Equal(t, http.StatusInternalServerError, ada.Do(call).Status, call.Path)
		}
		game.Credit("ann", 1)
		assert.EqualValues(t, 112, ada.Gold("ann"))
		assert.Equal(t, "30", ada.Get("/items/potion").Text("price"))
		assert.NotContains(t, ada.Get("/currencies").Body, "ruby")
		assert.Equal(t, http.StatusNotFound, ada.Get("/campaigns/other").Status)
		assert.Contains(t, ada.Get("/outbox/dead").Body, "kept")
	})
}

func TestAStaffTokenIsShownOnceAndEndsEverywhere(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	first, second := system.Start("--roles", "api"), system.Start("--roles", "api")
	token := regexp.MustCompile(`staff_\w+`).FindString(first.Run("staff", "put", "a/b", "--role", "support").Stdout)
	member := second.With(token)
	credit := func() harness.Response {
		return member.Post("/users/ann/credits", harness.NewKey(), harness.Object{"amount": 1, "reason": "goodwill"})
	}
	credit().Expect(http.StatusCreated)
	assert.Zero(t, system.Count(`SELECT count(*) FROM staff, staff_actions WHERE concat(staff, encode(token_hash, 'escape'), staff_actions) LIKE $1`, "%"+token[6:]+"%"))

	assert.JSONEq(t, `{"name": "a/b", "role": "viewer"}`, first.Put("/staff/a%2Fb", harness.Object{"role": "viewer"}).Body)
	credit().ExpectProblem(http.StatusForbidden, "forbidden")
	assert.Regexp(t, `viewer +a/b`, first.Run("staff").Stdout)

	for name, role := range map[string]string{"Operator": "admin", "service": "viewer", "bob": "service", "eve": "", "%20": "viewer"} {
		first.Put("/staff/"+name, harness.Object{"role": role}).ExpectProblem(http.StatusBadRequest, "invalid_request")
	}

	assert.Zero(t, first.Run("staff", "remove", "a/b").ExitCode)
	member.Get("/status").Expect(http.StatusUnauthorized)
	assert.Contains(t, first.Run("staff", "remove", "a/b").Stderr, "no member of staff")
	first.Hire("a/b", "admin")
	member.Get("/status").Expect(http.StatusUnauthorized)
	assert.NotContains(t, first.Log()+second.Log(), token)

	system.Exec(`ALTER TABLE staff RENAME TO unreachable`)
	second.With(harness.ServiceToken).Credit("ann", 1)
}
