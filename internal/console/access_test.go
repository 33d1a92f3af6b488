package console_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/console"
)

// routesOf has each route under the least role that may use it.
var routesOf = map[string][]string{
	"stranger": {"GET /sign-in", "POST /sign-in", "POST /sign-out"},
	"viewer": {
		"GET ", "GET /{$}", "/", "GET /sales", "GET /search", "GET /user", "GET /purchase", "GET /catalogue", "GET /item",
		"GET /campaigns", "GET /campaign", "GET /dead", "GET /log", "GET /manual/{page}",
	},
	"support": {"GET /user/adjust", "POST /user/adjust", "GET /purchase/refund", "POST /purchase/refund"},
	"admin": {
		"GET /item/edit", "POST /item/edit", "GET /item/delete", "POST /item/delete",
		"GET /campaigns/cancel", "POST /campaigns/cancel", "POST /campaigns/pause", "POST /campaigns/resume", "POST /campaigns/retry",
		"GET /dead/{action}", "POST /dead/{action}", "GET /staff", "POST /staff/add", "POST /staff/role", "GET /staff/remove", "POST /staff/remove",
	},
}

func TestEveryPageAndActionWithEveryRole(t *testing.T) {
	t.Parallel()
	var classified []string
	for _, route := range slices.Concat(slices.Collect(maps.Values(routesOf))...) {
		at := strings.Index(route, " ") + 1
		classified = append(classified, route[:at]+"/console"+route[at:])
	}
	require.ElementsMatch(t, console.Patterns(), classified)

	system := harness.New(t)
	shop := system.Start("--roles", "api")
	shop.PutItem("potion", 0)
	bought := shop.Buy("ann", "potion").Text("purchase_id")
	shop.Post(addCampaign(shop, "gift", "A gift", "ann\n")+"/start", "", nil).Expect(http.StatusOK)
	addDeadLetter(system, "bob", "rejected")
	roles := []string{"stranger", "viewer", "support", "admin"}
	for rank, role := range roles {
		v := stranger(t, shop)
		if role != "stranger" {
			v = v.signedIn(shop.Hire("the "+role, role).Token)
		}
		for needed, least := range roles[1:] {
			for _, route := range routesOf[least] {
				method, path, _ := strings.Cut(strings.NewReplacer("{$}", "", "{action}", "skip", "{page}", "staff.md").Replace(route), " ")
				if route == "/" {
					method, path = http.MethodGet, "/nowhere"
				}
				got := v.do(method, "/console"+path+"?id=9999", nil)
				assert.Equal(t, role == "stranger", strings.HasPrefix(got.header.Get("Location"), "/console/sign-in"), "%s as %s", route, role)
				assert.Equal(t, role != "stranger" && rank <= needed, got.status == http.StatusForbidden, "%s as %s", route, role)
				assert.Less(t, got.status, http.StatusInternalServerError, route)
				if method == http.MethodPost {
					assert.Equal(t, http.StatusForbidden, v.do(method, "/console"+path, nil, "Sec-Fetch-Site", "same-site").status, route)
				}
			}
		}
		if role == "stranger" {
			continue
		}
		var pages string
		for _, path := range []string{"/user?id=ann", "/purchase?id=" + bought, "/item?id=potion", "/campaigns", "/campaign?id=gift", "/dead"} {
			pages += v.page("/console" + path)
		}
		for button, least := range map[string]int{"Give or take": 2, "Refund": 2, "Edit": 3, "Pause": 3, "Cancel": 3, "Skip": 3, "Redrive all": 3, "Staff": 3} {
			assert.Equal(t, rank >= least, strings.Contains(pages, ">"+button+"<"), "%s sees %s", role, button)
		}
	}
	for _, token := range []string{"", "wrong", "staff_wrong", harness.ServiceToken} {
		got := stranger(t, shop).do(http.MethodPost, "/console/sign-in", url.Values{"token": {token}})
		assert.Equal(t, http.StatusForbidden, got.status)
		assert.Empty(t, got.cookies)
	}
}

// behindProxy is a stranger at a TLS proxy that takes the instances in turn.
func behindProxy(t *testing.T, instances ...*harness.Instance) visitor {
	var turn atomic.Int64
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: strings.TrimPrefix(instances[int(turn.Add(1))%len(instances)].URL, "http://")})
		r.Out.Host = r.In.Host
	}})
	t.Cleanup(proxy.Close)
	return visitor{t: t, url: proxy.URL, transport: proxy.Client().Transport}
}

func TestBehindATLSProxyAndAcrossTwoInstances(t *testing.T) {
	t.Parallel()
	const nextToken = "the-next-operator-token"
	system := harness.New(t)
	first := system.Start("--roles", "api", "--operator-token", harness.OperatorToken+","+nextToken)
	second := system.Start("--roles", "api", "--operator-token", nextToken)
	first.PutItem("potion", 30)
	first.Credit("ann", 100)
	bought := first.Buy("ann", "potion").Text("purchase_id")
	door := behindProxy(t, first, second)
	signedInOn := func(v visitor) (instances int) {
		for range 2 {
			if v.get("/console/log").status == http.StatusOK {
				instances++
			}
		}
		return instances
	}

	admin := door.signedIn(nextToken, "Origin", door.url)
	assert.True(t, admin.cookie.Secure && admin.cookie.HttpOnly)
	assert.Equal(t, http.SameSiteLaxMode, admin.cookie.SameSite)
	header := admin.get("/console").header
	assert.Equal(t, "no-store", header.Get("Cache-Control"))
	assert.Regexp(t, `^default-src 'none';.*frame-ancestors 'none'`, header.Get("Content-Security-Policy"))
	assert.Equal(t, "/console/sign-in?next=%2Fconsole%2Fsales", door.get("/console/sales").header.Get("Location"))
	assert.Equal(t, http.StatusForbidden, admin.do(http.MethodPost, "/console/sign-out", nil, "Origin", "https://example.com").status)

	add := admin.fill("/console/staff", "Add", "name", "민아", "role", "support")
	tokenIn := regexp.MustCompile(`staff_\w+`).FindString
	token := tokenIn(admin.send(add).body)
	assert.Equal(t, token, tokenIn(admin.send(add).body), "a double click must not lose the token")
	assert.Contains(t, admin.submit("/console/staff", "Add", "name", "민아", "role", "admin").text(), "is a member already")

	mina := door.signedIn(token)
	refund := mina.fill("/console/purchase/refund?id="+bought, "Refund this part", "give_back.amount", "10", "reason", "Overcharged")
	var clicks sync.WaitGroup
	for range 4 {
		clicks.Go(func() { assert.Contains(t, mina.send(refund).text(), "민아 refunded ann, for a purchase +10 gold") })
	}
	clicks.Wait()
	assert.Contains(t, mina.send(refund.with("give_back.amount", "5")).text(), "had been sent already")
	assert.EqualValues(t, 80, first.Gold("ann"))
	assert.Equal(t, 1, strings.Count(admin.read("/console/log"), "Reason: Overcharged"))

	t.Run("a session ends on the server", func(t *testing.T) {
		copied := door.signedIn(token)
		require.Equal(t, 2, signedInOn(copied))
		copied.do(http.MethodPost, "/console/sign-out", nil)
		assert.Zero(t, signedInOn(copied), "after signing out")
		assert.Contains(t, copied.send(refund).text(), "Your session had ended, so nothing was done")

		old := signIn(t, first, harness.OperatorToken)
		old.url, old.transport = door.url, door.transport
		assert.Equal(t, 1, signedInOn(old), "where its token has left the configuration")

		assert.Contains(t, admin.submit("/console/staff", "Change", "role", "viewer").text(), "role: support → viewer")
		assert.Equal(t, http.StatusForbidden, mina.send(refund).status)
		require.Equal(t, 2, signedInOn(mina))
		admin.submit("/console/staff/remove?id="+url.QueryEscape("민아"), "Remove the member")
		assert.Empty(t, tokenIn(admin.send(add).body), "an old form must not bring a member back")
		first.Hire("민아", "admin")
		assert.Zero(t, signedInOn(mina), "after a removal")

		system.Exec(`UPDATE staff_sessions SET expires_at = expires_at - interval '12 hours'`)
		assert.Zero(t, signedInOn(admin), "after 12 hours")
	})
}
