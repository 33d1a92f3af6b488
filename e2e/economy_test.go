package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

// The page's blocks have a request or an expected answer on each line, continued by indented lines.
func TestTheEconomyPageRunsAsWritten(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "economy.md"))
	require.NoError(t, err)
	var steps []string
	for _, block := range regexp.MustCompile("(?s)```http\n(.*?)\n```").FindAllStringSubmatch(string(page), -1) {
		steps = append(steps, strings.Split(strings.ReplaceAll(block[1], "\n    ", " "), "\n")...)
	}
	require.Greater(t, len(steps), 30)
	system := harness.New(t)
	shop := system.Start()
	var answer harness.Response
	var purchaseID string
	for i, step := range steps {
		words := append(strings.SplitN(step, " ", 3), "")
		if words[0] == "→" {
			require.Equal(t, words[1], strconv.Itoa(answer.Status), "%s: %s", steps[i-1], answer.Body)
			requireWithin(t, words[2], answer)
			continue
		}
		answer = shop.Do(harness.Call{Method: words[0], Path: strings.ReplaceAll(words[1], "{purchase_id}", purchaseID), Key: harness.NewKey(), Body: words[2]})
		if i+1 == len(steps) || !strings.HasPrefix(steps[i+1], "→") {
			require.Less(t, answer.Status, 300, "%s: %s", step, answer.Body)
		}
		if words[1] == "/purchase" && answer.Status == http.StatusCreated {
			purchaseID = answer.Text("purchase_id")
		}
	}

	system.AwaitEffects()
	assert.Equal(t, harness.Sales{Purchases: 6, Units: 9, Revenue: 50 + 10 + 305 + 5 + 75 + 170, Refunds: 2}, shop.Sales())
	assert.Len(t, shop.Mail("ann"), 7, "one for each purchase and refund, but none for the gold bag")
	assert.Equal(t, answer.Body, shop.Get("/purchases/"+purchaseID).Body)
	assert.Len(t, harness.List[any](shop.Client, "/users/ann/purchases?limit=2"), 6)
	shop.Get("/purchases/" + purchaseID + "/trail").Expect(http.StatusOK)
	system.RequireCleanAudit()
}

// requireWithin fails unless the answer has every field of want. Arrays must have the same length.
func requireWithin(t *testing.T, want string, answer harness.Response) {
	t.Helper()
	var wanted, got any
	require.NoError(t, json.Unmarshal([]byte(want), &wanted))
	answer.Decode(&got)
	require.Equal(t, wanted, narrowedTo(wanted, got), answer.Body)
}

func narrowedTo(wanted, got any) any {
	switch got := got.(type) {
	case map[string]any:
		fields, _ := wanted.(map[string]any)
		for name := range got {
			if field, found := fields[name]; found {
				got[name] = narrowedTo(field, got[name])
			} else {
				delete(got, name)
			}
		}
	case []any:
		elements, _ := wanted.([]any)
		for i := range min(len(got), len(elements)) {
			got[i] = narrowedTo(elements[i], got[i])
		}
	}
	return got
}

func TestRacingCraftersEachGetAllOrNothing(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shops := []*harness.Instance{system.Start(), system.Start()}
	shops[0].Put("/items/ore", `{"name":"Ore","active":false}`).Expect(http.StatusOK)
	shops[0].PutItem("sword", 1)
	shops[0].Post("/users/ann/operations", "seed", `{"give":{"items":{"ore":10},"currencies":{"gold":100}}}`).Expect(http.StatusCreated)
	answers := make(chan harness.Response)
	for n := range 20 {
		go func() {
			answers <- shops[n%2].Post("/users/ann/operations", strconv.Itoa(n), `{"take":{"items":{"ore":3},"currencies":{"gold":5}},"give":{"items":{"sword":1}}}`)
		}()
	}
	statuses := map[int]int{}
	for range 20 {
		statuses[(<-answers).Status]++
	}
	assert.Equal(t, map[int]int{http.StatusCreated: 3, http.StatusConflict: 17}, statuses)
	assert.Equal(t, map[string]int64{"ore": 1, "sword": 3}, shops[1].Inventory("ann"))
	assert.EqualValues(t, 85, shops[1].Gold("ann"))

	// A stored refusal keeps its fields.
	const tooMuch = `{"take":{"currencies":{"gold":9007199254740991}}}`
	first := shops[0].Post("/users/ann/operations", "much", tooMuch).ExpectProblem(http.StatusConflict, "insufficient_funds")
	assert.Equal(t, first.Body, shops[1].Post("/users/ann/operations", "much", tooMuch).Body)
}

func TestALimitComesBackWithItsPeriod(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	shop.PutItem("deal", 0, harness.Object{"per_user_limit": 1, "stock": 5, "limit_resets": harness.Object{"every": "month", "zone": "Asia/Seoul"}})
	shop.PutItem("hidden", 1, harness.Object{"active": false})
	shop.PutItem("plain", 1)
	shop.Buy("ann", "deal").Expect(http.StatusCreated)
	shop.Buy("ann", "deal").ExpectProblem(http.StatusConflict, "limit_reached")
	offers := shop.Get("/users/ann/shop")
	requireWithin(t, `{"data":[{"remaining":4,"remaining_for_user":0},{"item_id":"plain","remaining_for_user":null,"resets_at":null}]}`, offers)
	assert.Regexp(t, `"resets_at":"\d{4}-\d\d-\d\dT15:00:00Z"`, offers.Body)

	system.Exec(`UPDATE inventory SET counted_since = counted_since - interval '32 days'`)
	requireWithin(t, `{"data":[{"remaining_for_user":1},{}]}`, shop.Get("/users/ann/shop"))
	shop.Buy("ann", "deal").Expect(http.StatusCreated)
	shop.Buy("ann", "deal").ExpectProblem(http.StatusConflict, "limit_reached")
}
