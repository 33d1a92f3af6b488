package wide

import (
	"fmt"
	"math/rand/v2"
	"net/http"

	"github.com/purchased/purchased/bench/internal/lab"
)

func (t *tour) consolePages() {
	letter, old := t.deadLetters(), t.anyPurchases()
	waiting := letter()
	defer t.skipAll()
	for _, page := range []string{"", "/sign-in", "/static/console.css", "/sales", "/dead", "/campaigns", "/catalogue", "/log", "/staff", "/manual/runbook.md"} {
		t.read("GET /console"+page, "", fixed("/console"+page))
	}
	t.read("GET /console/purchase", "", func(n int) string { return "/console/purchase?id=" + old(n) })
	large := "/console/user?id=" + largeUser
	t.read("GET /console/user", "first page", fixed(large))
	early := t.texts(`SELECT entry_id FROM ledger WHERE user_id = $1 AND kind = 'purchase' ORDER BY seq OFFSET $2 LIMIT 1`, largeUser, t.history/100)(0)
	t.read("GET /console/user", "deep page", fixed(large+"&ledger="+early+"&mail="+early+"&inventory=item9"))
	t.read("GET /console/user", "filtered by an item", func(n int) string { return large + "&item=" + item(n%t.items) })
	t.read("GET /console/user", "filtered by a kind", fixed(large+"&kind=credit"))
	t.read("GET /console/search", "with no match", fixed("/console/search?q=nobody+no-key"))
	t.request("GET /console/search", "for a purchase", true, t.samples, func(n int) lab.Call {
		return lab.Call{Path: "/console/search?q=" + old(n), Want: http.StatusSeeOther}
	})
	t.read("GET /console/dead/skip", "", fixed("/console/dead/skip?id="+waiting))
	t.write("POST /console/dead/redrive", http.StatusSeeOther, "reason=benchmark", func(int) string { return "/console/dead/redrive?id=" + letter() })
	busy := "?id=" + t.busyCampaign(tourPrefix+"steered")
	steer := func(action string) {
		t.write("POST /console/campaigns/"+action, http.StatusSeeOther, "", fixed("/console/campaigns/"+action+busy))
	}
	steer("pause")
	t.read("GET /console/campaign", "", fixed("/console/campaign"+busy))
	t.read("GET /console/campaigns/cancel", "", fixed("/console/campaigns/cancel"+busy))
	steer("resume")
	steer("retry")
	steer("cancel")
	t.supportForms(old)
	t.catalogueForms()
	t.staffForms()
	t.write("POST /console/sign-in", http.StatusSeeOther, t.signIn().Body, fixed(t.signIn().Path))
	t.write("POST /console/sign-out", http.StatusSeeOther, "", fixed("/console/sign-out"))
}

// submit times a form, which is sent to its own path with a query.
func (t *tour) submit(path string, want int, form func(n int) (query, body string)) {
	t.request("POST /console"+path, "", false, t.writes(), func(n int) lab.Call {
		query, body := form(n)
		return lab.Call{Path: "/console" + path + query, Body: body, Want: want}
	})
}

func (t *tour) supportForms(anyPurchase func(int) string) {
	t.read("GET /console/purchase/refund", "", func(n int) string { return "/console/purchase/refund?id=" + anyPurchase(n) })
	t.read("GET /console/user/adjust", "", fixed("/console/user/adjust?id="+largeUser))
	t.submit("/user/adjust", http.StatusSeeOther, func(int) (string, string) {
		return "?id=" + largeUser, "direction=give&currency=coin0&amount=1&reason=benchmark"
	})
	t.submit("/purchase/refund", http.StatusSeeOther, func(n int) (string, string) {
		var bought struct {
			ID string `json:"purchase_id"`
		}
		t.fail(t.service.Decode(t.ctx, lab.Call{
			Method: http.MethodPost, Path: "/purchase", Body: fmt.Sprintf(`{"user_id":%q,"item_id":%q}`, largeUser, item(n%t.items)), Want: http.StatusCreated,
		}, &bought))
		return "?id=" + bought.ID, "all=true&reason=benchmark"
	})
}

func (t *tour) catalogueForms() {
	anyItem := func() string { return item(rand.IntN(t.items)) }
	t.read("GET /console/catalogue", "filtered", func(int) string { return "/console/catalogue?item=" + anyItem() })
	t.read("GET /console/sales", "of one item", func(int) string { return "/console/sales?item=" + anyItem() })
	for _, page := range []string{"/console/item", "/console/item/edit", "/console/item/delete"} {
		t.read("GET "+page, "", func(int) string { return page + "?id=" + anyItem() })
	}
	added := func(n int) string { return fmt.Sprint("id=", tourPrefix, "form", n) }
	t.submit("/item/edit", http.StatusSeeOther, func(n int) (string, string) { return "", added(n) + "&name=New&price=1&currency=coin0" })
	t.submit("/item/delete", http.StatusSeeOther, func(n int) (string, string) { return "?" + added(n), "" })
}

func (t *tour) staffForms() {
	member := func(n int) string { return fmt.Sprint(tourPrefix, "form", n) }
	t.submit("/staff/add", http.StatusOK, func(n int) (string, string) { return "", "role=viewer&name=" + member(n) })
	t.submit("/staff/role", http.StatusSeeOther, func(n int) (string, string) { return "?id=" + member(n), "role=support" })
	t.read("GET /console/staff/remove", "", fixed("/console/staff/remove?id="+member(0)))
	t.submit("/staff/remove", http.StatusSeeOther, func(n int) (string, string) { return "?id=" + member(n), "" })
}
