package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

const everyTerm = `{"name":"=Crown; 왕관","price":100,"currency":"gems","stock":5,"per_user_limit":2,"active":false,"receipt":false,
	"contents":{"currencies":{"dust":3}},"limit_resets":{"every":"week","on":"friday"},"sale_ends_at":"2030-01-01T09:00:00.5+09:00",
	"metadata":{"icon":"a;=b <c>","big":12345678901234567890,"tags":[1,null]}}`

func TestAnEditChangesOnlyWhatItSays(t *testing.T) {
	t.Parallel()
	shop := harness.New(t).Start()
	send := func(method, id, ifMatch, body string) harness.Response {
		call := harness.Call{Method: method, Path: "/items/" + id, Body: body}
		if ifMatch != "" {
			call.Header = http.Header{"If-Match": {ifMatch}}
		}
		return shop.Do(call)
	}
	first := send(http.MethodPut, "crown", "", everyTerm).Expect(http.StatusOK)
	assert.Contains(t, first.Body, `"metadata":{"icon":"a;=b <c>","big":12345678901234567890,"tags":[1,null]}`)
	assert.Equal(t, first.Body, send(http.MethodPut, "crown", first.Header.Get("ETag"), first.Body).Body, "what GET gave changes nothing")

	omitted := send(http.MethodPut, "crown", "", `{"name":"Crown","price":90}`).ExpectProblem(http.StatusConflict, "field_omitted")
	assert.JSONEq(t, `["currency","contents","stock","per_user_limit","limit_resets","sale_ends_at","active","receipt","metadata"]`, omitted.Text("fields"))
	for _, patch := range []string{`{"currency":"gold"}`, `{"currency":null}`} {
		send(http.MethodPatch, "crown", "", patch).ExpectProblem(http.StatusConflict, "currency_fixed")
	}
	for _, patch := range []string{`{"stok":null}`, `{"name":null}`, `[]`, `{"price":"1"}`, `{"price":1,"cost":{"items":{"crown":1}}}`, `{"contents":{"currencies":null}}`} {
		send(http.MethodPatch, "crown", "", patch).ExpectProblem(http.StatusBadRequest, "invalid_request")
	}
	send(http.MethodPatch, "crown", "", `{"contents":{"items":{"ptoion":1}}}`).ExpectProblem(http.StatusNotFound, "item_not_found")
	send(http.MethodPatch, "nothing", "", `{}`).ExpectProblem(http.StatusNotFound, "item_not_found")
	assert.Equal(t, first.Body, shop.Get("/items/crown").Body)

	patched := send(http.MethodPatch, "crown", `"7", "1"`, `{"active":null,"stock":null,"limit_resets":{"at":"05:00"},"metadata":{"icon":null}}`)
	requireWithin(t, `{"version":2,"active":true,"stock":null,"price":100,"limit_resets":{"at":"05:00","on":"friday"}}`, patched)
	assert.Equal(t, `{"big":12345678901234567890,"tags":[1,null]}`, patched.Text("metadata"))
	for _, method := range []string{http.MethodPut, http.MethodPatch, http.MethodDelete} {
		send(method, "crown", first.Header.Get("ETag"), first.Body).ExpectProblem(http.StatusPreconditionFailed, "version_changed")
	}

	// No way round leads to the same price in another currency.
	requireWithin(t, `{"price":null,"currency":null}`, send(http.MethodPatch, "crown", "", `{"cost":{"currencies":{"gold":100}}}`))
	shop.Post("/purchase", "k", `{"user_id":"ann","item_id":"crown","expected_price":100}`).ExpectProblem(http.StatusConflict, "price_changed")
	send(http.MethodPatch, "crown", "", `{"price":100,"currency":"gold"}`).ExpectProblem(http.StatusConflict, "currency_fixed")

	var editors sync.WaitGroup
	for n := range 6 {
		editors.Go(func() {
			assert.Equal(t, http.StatusOK, send(http.MethodPatch, "crown", "", fmt.Sprintf(`{"metadata":{"k%d":1}}`, n)).Status)
		})
	}
	editors.Wait()
	assert.Equal(t, 6, strings.Count(shop.Get("/items/crown").Text("metadata"), `"k`), "no patch is lost")

	send(http.MethodDelete, "crown", "*", "").Expect(http.StatusNoContent)
	send(http.MethodDelete, "crown", "", "").ExpectProblem(http.StatusNotFound, "item_not_found")
	shop.Buy("ann", "crown").ExpectProblem(http.StatusNotFound, "item_not_found")
	assert.Equal(t, "10", send(http.MethodPut, "crown", "", everyTerm).Text("version"), "a version is never used twice")
}

func TestOnlyAnItemThatNobodyHadCanBeDeleted(t *testing.T) {
	t.Parallel()
	shop := harness.New(t).Start()
	for _, id := range []string{"refunded", "given", "named", "refused"} {
		shop.PutItem(id, map[string]int64{"refused": 1}[id], harness.Object{"stock": 9})
	}
	shop.PutItem("pack", 0, harness.Object{"contents": harness.Object{"items": harness.Object{"named": 1}}})
	bought := shop.Buy("ann", "refunded").Text("purchase_id")
	shop.Post("/purchases/"+bought+"/refund", "r", `{"reason":"no"}`).Expect(http.StatusCreated)
	shop.Buy("ann", "refused").Expect(http.StatusConflict)
	shop.Post("/users/ann/operations", "g", `{"give":{"items":{"given":1}}}`).Expect(http.StatusCreated)
	remove := func(id string) harness.Response {
		return shop.Do(harness.Call{Method: http.MethodDelete, Path: "/items/" + id})
	}
	for _, id := range []string{"given", "refunded", "named"} {
		remove(id).ExpectProblem(http.StatusConflict, "item_in_use")
	}
	for _, id := range []string{"refused", "pack", "named"} {
		remove(id).Expect(http.StatusNoContent)
	}
}

func TestDeclaringACurrencyKeepsThoseInUse(t *testing.T) {
	t.Parallel()
	shop := harness.New(t).Start()
	shop.Post("/users/ann/credits", "a", `{"currency":"dust","amount":1}`).Expect(http.StatusCreated)
	shop.PutItem("hat", 1, harness.Object{"currency": "gem"})
	draft := func(currency string) harness.Response {
		return shop.Put("/campaigns/"+currency, `{"subject":"s","body":"b","reward":{"currencies":{"`+currency+`":1}}}`)
	}
	draft("tokens").Expect(http.StatusOK)

	for _, held := range []string{"dust", "tokens"} {
		shop.Put("/currencies/"+held, `{"spends":["a"]}`).ExpectProblem(http.StatusConflict, "currency_in_use")
	}
	shop.Put("/currencies/gem", `{"spends":["free","dust"]}`).Expect(http.StatusOK)
	assert.JSONEq(t, `[{"currency":"dust"},{"currency":"free"},{"currency":"gem","spends":["free","dust"]},{"currency":"tokens"}]`, shop.Get("/currencies").Text("data"))
	shop.Put("/currencies/free", `{"spends":["tokens"]}`).ExpectProblem(http.StatusConflict, "currency_in_use")
	shop.Put("/currencies/outer", `{"spends":["gem"]}`).ExpectProblem(http.StatusConflict, "currency_in_use")
	for _, answer := range []harness.Response{
		shop.Post("/users/ann/credits", "b", `{"amount":1}`), shop.Post("/users/ann/debits", "b", `{"amount":1,"reason":"r"}`),
		shop.Post("/users/ann/operations", "b", `{"take":{"currencies":{"gold":1}}}`), shop.Put("/items/cap", `{"name":"Cap","price":1}`), draft("gold"),
	} {
		answer.ExpectProblem(http.StatusNotFound, "currency_not_found")
	}
	shop.Post("/users/ann/credits", "b", `{"currency":"gem","amount":1}`).ExpectProblem(http.StatusBadRequest, "invalid_request")
	requireWithin(t, `{"currency":"dust","total":1,"balance":0}`, shop.Buy("ann", "hat"))
	requireWithin(t, `{"code":"insufficient_funds","currency":"gem","needed":1,"held":0}`, shop.Buy("ann", "hat"))
}

func TestTheCatalogueAsASpreadsheet(t *testing.T) {
	t.Parallel()
	shop := harness.New(t).Start()
	apply := func(text string, flags ...string) harness.Result {
		file := filepath.Join(t.TempDir(), "catalogue.csv")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		return shop.Run(append([]string{"catalogue", "apply", file}, flags...)...)
	}
	crown := shop.Put("/items/007", everyTerm).Expect(http.StatusOK)
	shop.PutItem("potion", 0)
	shop.Post("/purchase", "k", `{"user_id":"ann","item_id":"potion","quantity":3}`).Expect(http.StatusCreated)
	exported := shop.Run("catalogue", "export").Stdout
	assert.Equal(t, "0 added, 0 changed, 2 unchanged.\n", apply(exported).Stdout, exported)

	const edited = "Item ID;Name;Price;Sale ends at;# note\r\npotion;Potion;12;2030/1/2 18:00;dearer\r\n\r\nhat;Hat;5;;\r\n"
	assert.Contains(t, apply(edited).Stderr, `line 2: column sale_ends_at: "2030/1/2 18:00" names no time zone`)
	planned := apply(edited, "--zone", "Asia/Seoul", "--dry-run").Stdout
	for _, line := range []string{`line 2: change "potion"`, "price: 0 -> 12", `sale_ends_at: null -> "2030-01-02T09:00:00Z"`, `line 4: add "hat"`, "dry run"} {
		assert.Contains(t, planned, line)
	}
	for file, cause := range map[string]string{
		"item_id,name,price\nhat,Hat,5\ncap,Cap,-1\n":            "line 3: price must be",
		"item_id,name,price\nhat,Hat,5\ncap,Cap,\"1,000\"\n":     "line 3: column price",
		"item_id,name,price\nhat,Hat,5\nhat,Hat,6\n":             `line 3: column item_id: "hat" is on line 2 too`,
		"item_id,name,prize\nhat,Hat,5\n":                        `line 1: column 3: the heading "prize"`,
		"item_id,price,stock\nhat,5\n":                           "line 2: column stock: the line ends before it",
		"item_id,name,price\nhat,Hat, red,5\n":                   "line 2: column 4 has no heading",
		"item_id,name,price,currency\nhat,Hat,5,\npotion,P,1,x":  "line 3: currency cannot change",
		"item_id,name,price,stock\nhat,Hat,5,\npotion,P,1,2":     "line 3: stock is the total",
		"item_id,name,price,contents\nhat,Hat,5,{\"items\":1}\n": "line 2: column contents",
	} {
		assert.Contains(t, apply(file).Stderr, cause)
	}
	shop.Post("/catalogue?dry_run=", "", edited).ExpectProblem(http.StatusBadRequest, "invalid_request")
	assert.Equal(t, exported, shop.Get("/catalogue.csv").Body, "nothing so far has changed anything")

	assert.Contains(t, apply(edited, "--zone", "Asia/Seoul").Stdout, "1 added, 1 changed, 0 unchanged.")
	requireWithin(t, `{"price":12,"version":2,"sold":3}`, shop.Get("/items/potion"))
	assert.Equal(t, crown.Body, shop.Get("/items/007").Body, "an item that the file leaves out")
	assert.Contains(t, apply("item_id,price\n007,7\n").Stdout, "1 changed")
	requireWithin(t, `{"price":7,"currency":"gems","stock":5,"active":false}`, shop.Get("/items/007"))
}
