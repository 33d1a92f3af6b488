package console_test

import (
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// markup is a valid id that breaks out of text, an attribute and a query, if it can.
const markup = `"><img src=x onerror=alert(1)>&id=../#'`

// A visitor is a browser without scripts, which follows no redirects.
type visitor struct {
	t      *testing.T
	url    string
	cookie *http.Cookie
}

type answer struct {
	status  int
	header  http.Header
	cookies []*http.Cookie
	body    string
}

func (v visitor) do(method, path string, form url.Values, header ...string) answer {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.url+path, strings.NewReader(form.Encode()))
	require.NoError(v.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	if v.cookie != nil {
		request.AddCookie(v.cookie)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(v.t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(v.t, err)
	return answer{response.StatusCode, response.Header, response.Cookies(), string(body)}
}

func (v visitor) get(path string) answer { return v.do(http.MethodGet, path, nil) }

func (v visitor) page(path string) string {
	v.t.Helper()
	got := v.get(path)
	require.Equal(v.t, http.StatusOK, got.status, "%s: %s", path, got.body)
	return got.body
}

func signIn(t *testing.T, shop *harness.Instance, token string, header ...string) visitor {
	t.Helper()
	v := visitor{t: t, url: shop.URL}
	got := v.do(http.MethodPost, "/console/sign-in", url.Values{"token": {token}}, header...)
	require.Len(t, got.cookies, 1, got.body)
	v.cookie = got.cookies[0]
	return v
}

// addDeadLetter leaves an event as a dispatcher does when its attempts run out.
func addDeadLetter(system *harness.System, user, cause string) (id int) {
	return system.Count(`
		INSERT INTO outbox_events (status, due_at, dead_at, attempts, event_id, aggregate, type, data, last_error)
		VALUES ('DEAD', NULL, now(), 10, gen_random_uuid(), $1, 'reward.granted', '{}', $2) RETURNING seq`, user, cause)
}

func addCampaign(shop *harness.Instance, id, subject, recipients string) (path string) {
	path = "/campaigns/" + url.PathEscape(id)
	shop.Put(path, harness.Object{"subject": subject, "body": subject, "reward": harness.Object{"currencies": harness.Object{"gold": 100}}}).Expect(http.StatusOK)
	shop.Post(path+"/recipients", "", "user_id\n"+recipients).Expect(http.StatusOK)
	return path
}

func TestOnlyAnOperatorOnThisSiteGetsIn(t *testing.T) {
	t.Parallel()
	const newToken = "the-next-operator-token"
	system := harness.New(t)
	both := system.Start("--operator-token", harness.OperatorToken+","+newToken)
	addDeadLetter(system, "alice", "rejected")
	stranger := visitor{t: t, url: both.URL}

	for _, token := range []string{"", "wrong", harness.ServiceToken} {
		got := stranger.do(http.MethodPost, "/console/sign-in", url.Values{"token": {token}})
		assert.Equal(t, http.StatusForbidden, got.status)
		assert.Empty(t, got.cookies)
	}
	for _, path := range []string{"", "/sales", "/search?q=a", "/user?id=a", "/purchase", "/dead", "/dead/skip?id=1", "/campaigns", "/campaigns/cancel?id=a"} {
		assert.Equal(t, "/console/sign-in?next="+url.QueryEscape("/console"+path), stranger.get("/console"+path).header.Get("Location"))
	}

	operator := signIn(t, both, harness.OperatorToken)
	for _, path := range []string{"/dead/skip?id=1", "/dead/redrive?id=all", "/campaigns/pause?id=a", "/campaigns/resume?id=a", "/campaigns/cancel?id=a"} {
		assert.Equal(t, "/console/sign-in", stranger.do(http.MethodPost, "/console"+path, nil).header.Get("Location"))
		for _, header := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://example.com"}} {
			assert.Equal(t, http.StatusForbidden, operator.do(http.MethodPost, "/console"+path, nil, header...).status, path)
		}
	}
	operator.page("/console/dead/skip?id=1")
	assert.Zero(t, system.Count(`SELECT count(*) FROM outbox_actions`))
	operator.do(http.MethodPost, "/console/dead/skip?id=1", nil, "Sec-Fetch-Site", "same-origin")
	assert.Equal(t, 1, system.Count(`SELECT count(*) FROM outbox_actions`))

	assert.NotContains(t, operator.cookie.Value, harness.OperatorToken)
	assert.True(t, operator.cookie.HttpOnly)
	assert.Equal(t, http.SameSiteLaxMode, operator.cookie.SameSite)
	assert.True(t, signIn(t, both, newToken, "Origin", "https://example.com", "Sec-Fetch-Site", "same-origin").cookie.Secure)
	header := operator.get("/console").header
	assert.Equal(t, "no-store", header.Get("Cache-Control"))
	assert.Regexp(t, `^default-src 'none';.*frame-ancestors 'none'`, header.Get("Content-Security-Policy"))

	successor := signIn(t, both, newToken)
	rotated := system.Start("--operator-token", newToken)
	operator.url, successor.url = rotated.URL, rotated.URL
	assert.Equal(t, http.StatusSeeOther, operator.get("/console").status)
	assert.Equal(t, http.StatusOK, successor.get("/console").status)
}

func TestPages(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	operator := signIn(t, shop, harness.OperatorToken)
	shop.PutItem(markup, 10)
	shop.Do(harness.Purchase(markup, markup, "too "+markup)).Expect(http.StatusConflict)
	shop.Post(harness.UserPath(markup, "credits"), "top-up", harness.Object{"amount": 100, "reason": markup}).Expect(http.StatusCreated)
	id := shop.Do(harness.Purchase(markup, markup, "a key")).Expect(http.StatusCreated).Text("purchase_id")
	shop.Post("/purchases/"+id+"/refund", "refund", harness.Object{"reason": markup}).Expect(http.StatusCreated)
	for range 45 {
		shop.Credit("saver", 1)
	}
	system.AwaitEffects()
	addCampaign(shop, markup, markup, "alice\n")
	addDeadLetter(system, markup, markup)
	escaped := url.QueryEscape(markup)
	search := func(query string) string { return "/console/search?q=" + url.QueryEscape(query) }

	t.Run("users' text stays text", func(t *testing.T) {
		for _, path := range []string{
			"/user?id=" + escaped, "/purchase?id=" + id, "/sales?item=" + escaped, "/search?q=no" + escaped, "/dead", "/dead/skip?id=" + strconv.Itoa(system.Count(`SELECT min(seq) FROM outbox_events WHERE status = 'DEAD'`)),
			"/campaigns", "/campaigns/cancel?id=" + escaped, "/sign-in?next=" + escaped,
		} {
			page := operator.page("/console" + path)
			assert.NotContains(t, page, "<img src=x", path)
			assert.Contains(t, html.UnescapeString(page), markup, path)
		}
		assert.Contains(t, html.UnescapeString(operator.page("/console/purchase?id="+id)), `href="/console/user?id=`+escaped+`"`)
	})

	t.Run("search", func(t *testing.T) {
		for query, want := range map[string]string{
			" " + strings.ToUpper(id): "/console/purchase?id=" + id, markup + " a key": "/console/purchase?id=" + id, markup: "/console/user?id=" + escaped,
		} {
			assert.Equal(t, want, operator.get(search(query)).header.Get("Location"), query)
		}
		assert.Contains(t, operator.page(search(markup+" too "+markup)), "Refused with <code>insufficient_funds")
		assert.Contains(t, operator.page(search(markup+" top-up")), "A credit for")
		assert.Contains(t, operator.page(search(markup+" unused")), "Nothing found")
	})

	t.Run("pages hold every row once", func(t *testing.T) {
		var balances []string
		for next := []string{"", "/console/user?id=saver"}; next != nil; {
			page := operator.page(strings.TrimSuffix(html.UnescapeString(next[1]), "#ledger"))
			balances = append(balances, regexp.MustCompile(`<td class="n">\d+\n`).FindAllString(page, -1)...)
			next = regexp.MustCompile(`href="([^"]+)" rel="next"`).FindStringSubmatch(page)
		}
		require.Len(t, balances, 45)
		assert.Equal(t, "<td class=\"n\">1\n", balances[44])
	})

	t.Run("bad input is named", func(t *testing.T) {
		for path, want := range map[string]string{
			"/user?id=%00": "control character", "/user?id=a&ledger=7": "ledger must be a UUID", "/search?q=%ff": "UTF-8",
			"/sales?from=soon": "must be a day", "/sales?from=2020-01-01": "at most 92 days", "/dead/skip?id=all": "whole number",
		} {
			got := operator.get("/console" + path)
			assert.Equal(t, http.StatusBadRequest, got.status, path)
			assert.Contains(t, got.body, want)
		}
		assert.Equal(t, http.StatusNotFound, operator.do(http.MethodPost, "/console/dead/skip?id=99", nil).status)
		assert.Equal(t, http.StatusConflict, operator.do(http.MethodPost, "/console/campaigns/resume?id="+escaped, nil).status)
	})

	t.Run("the overview reads the telemetry", func(t *testing.T) {
		counted := regexp.MustCompile(`(?s)Purchases</h3><span class="muted">1 since start.*Effects applied</h3><span class="muted">4 since start`)
		harness.Await(t, "the overview shows the counters and the dead letter", func() bool {
			page := operator.page("/console")
			return counted.MatchString(page) && strings.Contains(page, "1 dead letter needs")
		})
	})
}

func TestTroubleIsShown(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	database := testenv.NewProxy(t, system.DatabaseURL)
	shop := system.Start("--database-url", database.URL())
	operator := signIn(t, shop, harness.OperatorToken)
	shop.PutItem("potion", 0)
	system.Exec(`ALTER TABLE mailbox ADD CONSTRAINT no_mail CHECK (false)`)
	page := "/console/purchase?id=" + shop.Buy("alice", "potion").Expect(http.StatusCreated).Text("purchase_id")
	says := func(path, text string) {
		harness.Await(t, path+" says "+text, func() bool { return strings.Contains(operator.page(path), text) })
	}
	says(page, "Mail failed")
	says("/console/dead", "no_mail")
	system.Exec(`ALTER TABLE mailbox DROP CONSTRAINT no_mail`)
	operator.do(http.MethodPost, "/console/dead/redrive?id=all", nil)
	says(page, "The mail and the counters followed")

	database.Refuse()
	database.Cut()
	says("/console", "The database does not answer")
	assert.Equal(t, http.StatusServiceUnavailable, operator.get(page).status)
}

func TestAnUnsentEmailIsNeitherAppliedNorADeadLetter(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	mailServer := httptest.NewServer(nil) // never greets, so receipts wait
	defer mailServer.Close()
	shop := system.Start("--smtp-url", "smtp://"+mailServer.Listener.Addr().String()+"?tls=off&from=shop@example.com")
	defer shop.Kill()
	operator := signIn(t, shop, harness.OperatorToken)
	shop.PutItem("potion", 0)
	shop.Put("/users/alice/contact", harness.Object{"email": "alice@example.com"}).Expect(http.StatusOK)
	for user, want := range map[string]string{"alice": "E-mail not yet accepted", "bob": "the user had no address"} {
		page := "/console/purchase?id=" + shop.Buy(user, "potion").Expect(http.StatusCreated).Text("purchase_id")
		harness.Await(t, user+"'s trail says "+want, func() bool { return strings.Contains(operator.page(page), want) })
		assert.NotContains(t, operator.page(page), "failed")
	}
}
