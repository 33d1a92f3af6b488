package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/purchased/purchased/e2e/harness"
)

func TestSupport(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	game, mina := shop.With(harness.ServiceToken), signIn(t, shop, shop.Hire("mina", "support").Token)
	shop.PutItem("potion", 1)
	shop.PutItem("sku-7", 50, harness.Object{"name": "용의 검", "receipt": false})
	shop.PutItem("pack", 5, harness.Object{"contents": harness.Object{"items": harness.Object{"potion": 1, "sku-7": 1}}})
	game.Do(harness.Purchase("ann lee", "sku-7", "too early")).Expect(http.StatusConflict)
	game.Post(harness.UserPath("ann lee", "credits"), "top-up", harness.Object{"amount": 100}).Expect(http.StatusCreated)
	sword := game.Do(harness.Purchase("ann lee", "sku-7", `"a\"b, c"`)).Expect(http.StatusCreated).Text("purchase_id")
	game.Buy("ann lee", "pack").Expect(http.StatusCreated)
	var potion string
	for range 21 {
		potion = game.Buy("ann lee", "potion").Expect(http.StatusCreated).Text("purchase_id")
	}
	refund := shop.Post("/purchases/"+potion+"/refund", "back", harness.Object{"reason": "Mistake"}).Expect(http.StatusCreated).Text("refund_id")
	game.Credit("bob", 1)
	system.AwaitEffects()
	const ann = "/console/user?id=ann+lee"

	t.Run("search finds what a ticket holds, and claims no more than it looked for", func(t *testing.T) {
		search := func(query string) string { return "/console/search?q=" + url.QueryEscape(query) }
		for query, id := range map[string]string{
			" " + strings.ToUpper(sword): sword, "ann lee " + sword: sword, sword + ", ann lee": sword, refund: potion, "ann lee back": potion,
			"ann lee\ta\"b, c": sword, `ann lee,a"b, c`: sword, `ann lee, "a\"b, c"`: sword, `ann lee a\"b, c`: sword,
		} {
			assert.Equal(t, "/console/purchase?id="+id, mina.get(search(query)).header.Get("Location"), query)
		}
		assert.Equal(t, ann, mina.get(search("ann lee")).header.Get("Location"))
		for query, want := range map[string]string{
			"ann lee too early": "Refused with insufficient_funds", "ann lee top-up": "The credit of ann lee", "bob " + sword: "The purchase of ann lee",
			"ann lee unused": "No operation or refusal of ann lee is stored under the key unused", "nobody top-up": "no key was looked up",
		} {
			page := mina.read(search(query))
			assert.Contains(t, page, want, query)
			assert.NotContains(t, page, "charged", query)
		}
	})

	t.Run("one purchase among many", func(t *testing.T) {
		page := mina.read(ann)
		assert.NotContains(t, page, "-50 gold")
		for _, want := range []string{"purchase refunded by service", "refund by operator: Mistake", "+1 × The potion", "The game was told", "insufficient_funds", "unread"} {
			assert.Contains(t, page, want)
		}
		filtered := mina.read(ann + "&item=" + url.QueryEscape("의 검"))
		assert.Contains(t, filtered, "-50 gold → 50 +1 × 용의 검")
		assert.Contains(t, filtered, "purchase of 1 × The pack")
		assert.NotContains(t, filtered, "-1 gold")
		assert.Contains(t, mina.read(ann+"&item=PACK"), "-5 gold")

		system.Exec(`INSERT INTO catalogue (item_id, name, price, currency, active) SELECT 'pack-' || n, 'Another', 1, 'gold', true FROM generate_series(1, 300) AS n`)
		assert.Contains(t, mina.read(ann+"&item=pack"), "-5 gold", "a whole id needs no more typing")
		assert.Equal(t, http.StatusBadRequest, mina.get(ann+"&item=pac").status)
		assert.Contains(t, mina.read(ann+"&kind=credit&from=2020-01-01"), "+100 gold")
		assert.Contains(t, mina.read(ann+"&to=2020-01-01"), "Nothing matches this filter")
		assert.NotContains(t, mina.read("/console/user?id=bob"), "insufficient_funds")
		assert.Contains(t, mina.read("/console/purchase?id="+sword), "Mail was not due")

		system.Exec(`UPDATE outbox_handled SET handled_at = '2099-01-02 03:04:05Z' WHERE event_id = $1`, potion)
		assert.Contains(t, mina.read(ann), "2099-01-02 03:04:05", "a receipt shows when it arrived")
	})

	t.Run("a bad filter keeps its form, and an unknown user is not found", func(t *testing.T) {
		for path, want := range map[string]string{
			"/console/sales?item=sword":                    `no item in the catalogue has the id or the whole name "sword"`,
			"/console/sales?from=2027-02-01&to=2027-01-01": "the last day is before the first",
			ann + "&from=2027-02-01&to=2027-01-01":         "the last day is before the first",
		} {
			got := mina.get(path)
			assert.Contains(t, got.text(), want)
			assert.Contains(t, got.body, `value="`+path[strings.LastIndex(path, "=")+1:]+`"`)
			assert.NotContains(t, got.body, "No sales")
		}
		assert.Contains(t, mina.read("/console/sales?item="+url.QueryEscape("용의 검")), "1 bought, 0 refunded 50 gold")
		assert.Equal(t, http.StatusNotFound, mina.get("/console/user?id=Ann+Lee").status)
	})

	t.Run("sales go by the chosen zone's days", func(t *testing.T) {
		at, err := time.Parse(time.RFC3339, shop.Get("/purchases/"+sword).Text("created_at"))
		assert.NoError(t, err)
		for zone, offset := range map[string]time.Duration{"Pacific/Kiritimati": 14 * time.Hour, "Pacific/Pago_Pago": -11 * time.Hour} {
			assert.Contains(t, mina.read("/console/sales?item=sku-7&zone="+zone), at.UTC().Add(offset).Format(time.DateOnly)+" gold 1 1 50")
		}
	})

	t.Run("refunds", func(t *testing.T) {
		page := "/console/purchase/refund?id=" + sword
		assert.Contains(t, mina.submit(page, "Refund this part", "reason", "Why").text(), "enter an amount")
		assert.Contains(t, mina.submit(page, "Refund this part", "give_back.amount", "20").text(), "give a reason")
		refused := mina.submit(page, "Refund this part", "give_back.amount", "51", "reason", "Overcharged")
		assert.Equal(t, http.StatusConflict, refused.status)
		assert.Contains(t, refused.body, `value="Overcharged"`)
		assert.Contains(t, mina.submit(page, "Refund this part", "give_back.amount", "20", "reason", "Overcharged").text(), "Paid, and partly refunded")
		assert.Contains(t, mina.submit(page, "Refund all that remains", "reason", "Unhappy").text(), "+30 gold → 75 -1 × 용의 검")
		assert.Contains(t, mina.read(page), "All of it has been refunded")
	})

	t.Run("giving and taking", func(t *testing.T) {
		const page = "/console/user/adjust?id=bob"
		give := mina.fill(page, "Apply", "direction", "give", "amount", "9", "item", "the POTION", "quantity", "2", "reason", "Goodwill")
		for range 2 {
			assert.Contains(t, mina.send(give).text(), "mina changed the holdings of bob +9 gold → 10 +2 × The potion Reason: Goodwill")
		}
		for amount, want := range map[string]string{"11": "10", "1,000": "digits alone", "-1": "digits alone", "": "enter an amount"} {
			got := mina.submit(page, "Apply", "direction", "take", "amount", amount, "reason", "Exploit")
			assert.Regexp(t, `id="refusal"[^<]*`+want, got.body)
		}
		mina.submit(page, "Apply", "direction", "take", "amount", "4", "reason", "Exploit")
		assert.EqualValues(t, 6, shop.Gold("bob"))
	})
}

func TestAdmin(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	admin := signIn(t, shop, harness.OperatorToken)
	reaches := func(id, state string) {
		harness.Await(t, id+" is "+state, func() bool { return shop.Get("/campaigns/"+id).Text("state") == state })
	}
	send := func(id, delivery, recipients string) {
		shop.Put("/campaigns/"+id, harness.Object{"subject": "Hi", "body": "Hello", "delivery": delivery, "reward": harness.Object{"currencies": harness.Object{"gold": 5}}}).Expect(http.StatusOK)
		shop.Post("/campaigns/"+id+"/recipients", "", "user_id\n"+recipients).Expect(http.StatusOK)
		shop.Post("/campaigns/"+id+"/start?allow_new_users=true", "", nil).Expect(http.StatusOK)
		reaches(id, "done")
	}

	t.Run("a cancel shows who claimed and whose reward was recalled", func(t *testing.T) {
		send("gift", "claim", "ann\nbob\ncy\n")
		shop.Post("/users/ann/mail/claim", "all", nil).Expect(http.StatusOK)
		assert.Regexp(t, `3 of 3 mailed, 1 claimed, 2 recalled Claimed .* ann .* Recalled .* bob cy`, admin.submit("/console/campaigns/cancel?id=gift", "Cancel the campaign").text())
		assert.Contains(t, admin.read("/console/user?id=bob"), "reward recalled")
	})

	t.Run("failures can be retried, and a late cancel says that it was late", func(t *testing.T) {
		shop.Credit("rich", 1<<53-1)
		send("bonus", "grant", "rich\nann\n")
		assert.Contains(t, admin.read("/console/campaign?id=bonus"), "rich balance_limit")
		cancel := admin.fill("/console/campaigns/cancel?id=bonus", "Cancel the campaign")
		shop.Post("/users/rich/debits", "room", harness.Object{"amount": 5, "reason": "Room"}).Expect(http.StatusCreated)
		assert.Contains(t, admin.submit("/console/campaign?id=bonus", "Retry").text(), "operator retried the failures of bonus")
		reaches("bonus", "done")
		assert.Regexp(t, `Nothing changed. The campaign had reached everybody .* 2 of 2 delivered`, admin.send(cancel).text())
	})

	t.Run("the newest campaign is first, and an old form does not pause it again", func(t *testing.T) {
		for i := range 20 {
			shop.Put(fmt.Sprint("/campaigns/draft", i), harness.Object{"subject": "Hi", "body": "Hello"}).Expect(http.StatusOK)
		}
		shop.Put("/campaigns/zulu", harness.Object{"subject": "Hi", "body": "Hello", "starts_at": "2999-01-01T00:00:00Z"}).Expect(http.StatusOK)
		shop.Post("/campaigns/zulu/recipients", "", "user_id\nann\n").Expect(http.StatusOK)
		shop.Post("/campaigns/zulu/start", "", nil).Expect(http.StatusOK)
		assert.Contains(t, admin.read("/console/campaigns"), "Progress zulu")
		pause := admin.fill("/console/campaigns", "Pause")
		assert.Contains(t, admin.send(pause).text(), "Done: operator paused the campaign zulu")
		admin.submit("/console/campaigns", "Resume")
		assert.Contains(t, admin.send(pause).text(), "had been sent already")
		assert.Equal(t, "scheduled", shop.Get("/campaigns/zulu").Text("state"))
	})

	t.Run("a second click on Skip says what the first did", func(t *testing.T) {
		page := fmt.Sprint("/console/dead/skip?id=", addDeadLetter(system, "dee", "rejected"))
		skip, colleagues := admin.fill(page, "Skip"), admin.fill(page, "Skip")
		for range 2 {
			assert.Contains(t, admin.send(skip).text(), "operator skipped dead letter")
		}
		assert.Contains(t, admin.send(colleagues).text(), "redriven or skipped already")
	})

	t.Run("the catalogue", func(t *testing.T) {
		assert.Contains(t, admin.submit("/console/item/edit", "Save", "id", "egg", "name", "용의 알", "price", "5").text(), "operator added the item egg")
		assert.Contains(t, admin.submit("/console/item/edit", "Save", "id", "egg", "name", "Other", "price", "1").text(), `an item with the id "egg" already`)
		shop.Put("/items/box", `{"name": "Box", "cost": {"currencies": {"gem": 2, "gold": 3}, "items": {"egg": 1}}, "contents": {"items": {"egg": 3}}, "stock": 9,
			"per_user_limit": 2, "limit_resets": {"every": "month", "on": 15, "at": "05:00", "zone": "Asia/Seoul"}, "receipt": false, "metadata": {"a": ["<b>"]},
			"sale_starts_at": "2020-01-01T00:00:00.5+09:00", "sale_ends_at": "2999-01-01T00:00:00Z"}`).Expect(http.StatusOK)
		const edit = "/console/item/edit?id=box"
		assert.Contains(t, admin.submit(edit, "Save").text(), "Nothing changed", "the form must carry every term")
		stale := admin.fill(edit, "Save", "name", "Crate")
		assert.Contains(t, admin.submit(edit, "Save", "stock", "12").text(), "stock: 9 → 12")
		assert.Contains(t, admin.send(stale).text(), "somebody has changed this item")
		assert.Contains(t, admin.submit(edit, "Save", "metadata", "{").body, ">{</textarea>")
		assert.NotContains(t, admin.read("/console/catalogue?item="+url.QueryEscape("알")), "Box")
		assert.Contains(t, admin.submit("/console/item/delete?id=egg", "Delete the item").text(), `of "box" names "egg"`)
		assert.Contains(t, admin.submit("/console/item/delete?id=box", "Delete the item").text(), "operator deleted the item box")
	})
}
