package wide

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"

	"github.com/purchased/purchased/bench/internal/lab"
)

// The items of a shop's front page, each with a limit that resets. Their ids sort before the others.
const deals = 300

func dealsFile() string {
	var file strings.Builder
	file.WriteString("item_id,name,price,currency,per_user_limit,limit_resets,contents\n")
	for n := range deals {
		fmt.Fprintf(&file, `deal%d,Deal %[1]d,5,coin0,1000,"{""every"":""day"",""zone"":""Asia/Seoul""}","{""items"":{""%s"":2,""%s"":1}}"`+"\n", n, item(0), item(1))
	}
	return file.String()
}

func (t *tour) economyRoutes() {
	t.request("POST /catalogue", fmt.Sprint("of ", deals, " items"), false, t.writes(), func(int) lab.Call {
		return lab.Call{Path: "/catalogue", Body: dealsFile()}
	})
	t.request("POST /purchase", "of a cart of 10 bundles", false, t.writes(), func(n int) lab.Call {
		cart := make([]string, 10)
		for i := range cart {
			cart[i] = fmt.Sprintf(`{"item_id":"deal%d"}`, (n*len(cart)+i)%deals)
		}
		return lab.Call{Path: "/purchase", Body: fmt.Sprintf(`{"user_id":%q,"items":[%s]}`, largeUser, strings.Join(cart, ",")), Want: http.StatusCreated}
	})
	t.read("GET /users/{user_id}/shop", fmt.Sprint("of ", deals, " items"), fixed(fmt.Sprint(ofLargeUser, "/shop?limit=", deals)))
	t.write("POST /users/{user_id}/operations", http.StatusCreated,
		fmt.Sprintf(`{"take":{"currencies":{"coin0":1},"items":{%q:1}},"give":{"items":{%q:1}}}`, item(0), item(1)), fixed(ofLargeUser+"/operations"))

	unsold := func(n int) string { return fmt.Sprint("/items/", tourPrefix, n+1) }
	t.request("PATCH /items/{item_id}", "", false, t.writes()-1, func(n int) lab.Call { return lab.Call{Path: unsold(n), Body: `{"stock":5}`} })
	t.request("DELETE /items/{item_id}", "", false, t.writes()-1, func(n int) lab.Call { return lab.Call{Path: unsold(n), Want: http.StatusNoContent} })
	t.request("GET /catalogue.csv", "", false, 3, func(int) lab.Call { return lab.Call{Path: "/catalogue.csv", Into: io.Discard} })
	t.write("PUT /currencies/{currency}", http.StatusOK, `{"spends":["coin0","coin1"]}`, func(n int) string { return fmt.Sprint("/currencies/", tourPrefix, n) })
	t.read("GET /currencies", "", fixed("/currencies"))

	const inSeoul = "?zone=Asia/Seoul"
	t.read("GET /balances", "", fixed("/balances"+inSeoul))
	t.read("GET /sales", "in a zone", fixed("/sales"+inSeoul))
	t.read("GET /sales/items", "in a zone", fixed("/sales/items"+inSeoul))
	t.read("GET /sales/items", "of one item, in a zone", func(int) string { return "/sales/items" + inSeoul + "&item_id=" + item(rand.IntN(t.items)) })
}

// feedRoute reads on from page to page, as a service that comes late does.
func (t *tour) feedRoute() {
	var page struct {
		Next string `json:"next_cursor"`
	}
	t.read("GET /events", "first page", fixed("/events"))
	t.measure("`GET /events`, the next 1,000", false, t.samples, func(int) func() error {
		return func() error {
			return t.service.Decode(t.ctx, lab.Call{Method: http.MethodGet, Path: "/events?limit=1000&cursor=" + page.Next}, &page)
		}
	})
	t.read("GET /events", "deep page", func(int) string { return "/events?cursor=" + page.Next })
}

func (t *tour) staffRoutes() {
	member := func(n int) string { return fmt.Sprint("/staff/", tourPrefix, n) }
	t.write("PUT /staff/{name}", http.StatusOK, `{"role":"support"}`, member)
	for _, path := range []string{"/staff", "/actions", "/status"} {
		t.read("GET "+path, "", fixed(path))
	}
	t.write("DELETE /staff/{name}", http.StatusNoContent, "", member)
}
