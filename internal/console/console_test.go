package console_test

import (
	"html"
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
	"github.com/purchased/purchased/internal/status"
	"github.com/purchased/purchased/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// markup is a valid id that breaks out of text, an attribute and a query, if it can.
const markup = `"><img src=x onerror=alert(1)>&id=../#'`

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
	shop.Hire(markup, "viewer")
	escaped := url.QueryEscape(markup)

	t.Run("users' text stays text", func(t *testing.T) {
		for _, path := range []string{
			"/user?id=" + escaped, "/purchase?id=" + id, "/sales?item=" + escaped, "/search?q=no" + escaped, "/dead", "/dead/skip?id=" + strconv.Itoa(system.Count(`SELECT min(seq) FROM outbox_events WHERE status = 'DEAD'`)),
			"/campaigns", "/campaigns/cancel?id=" + escaped, "/sign-in?next=" + escaped, "/campaign?id=" + escaped, "/log", "/staff", "/staff/remove?id=" + escaped,
			"/catalogue", "/item?id=" + escaped, "/item/edit?id=" + escaped, "/item/delete?id=" + escaped, "/user/adjust?id=" + escaped, "/purchase/refund?id=" + id,
		} {
			page := operator.page("/console" + path)
			assert.NotContains(t, page, "<img src=x", path)
			assert.Contains(t, html.UnescapeString(page), markup, path)
		}
		assert.Contains(t, html.UnescapeString(operator.page("/console/purchase?id="+id)), `href="/console/user?id=`+escaped+`"`)
	})

	t.Run("pages hold every row once", func(t *testing.T) {
		var balances []string
		for next := []string{"", "/console/user?id=saver"}; next != nil; {
			page := operator.page(strings.TrimSuffix(html.UnescapeString(next[1]), "#ledger"))
			balances = append(balances, regexp.MustCompile(`→ \d+`).FindAllString(page, -1)...)
			next = regexp.MustCompile(`href="([^"]+)" rel="next"`).FindStringSubmatch(page)
		}
		require.Len(t, balances, 45)
		assert.Equal(t, "→ 1", balances[44])
	})

	t.Run("bad input is named", func(t *testing.T) {
		for path, want := range map[string]string{
			"/user?id=%00": "control character", "/user?id=saver&ledger=7": "ledger must be a UUID", "/search?q=%ff": "UTF-8",
			"/sales?from=soon": "must be a day", "/sales?from=2020-01-01": "at most 92 days", "/dead/skip?id=all": "whole number",
			"/log?actor=%00": "control character", "/catalogue?item=%00": "NUL", "/user?id=saver&kind=theft": "must be one of", "/sales?zone=Mars": "time zone",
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
			return counted.MatchString(page) && strings.Contains(page, "Dead letters wait")
		})
		assert.Contains(t, operator.page("/console/sales"), `href="/console/manual/runbook.md#dead-letters"`)
		for _, code := range status.Codes {
			assert.Contains(t, operator.page("/console/manual/runbook.md"), `id="`+strings.ReplaceAll(string(code), "_", "-")+`"`)
		}
		assert.Equal(t, http.StatusNotFound, operator.get("/console/manual/..%2Fopenapi.yaml").status)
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
	assert.Contains(t, operator.submit("/console/dead/redrive?id=all", "Redrive").text(), "operator redrove every dead letter")
	says("/console/dead", "A redriven letter has failed again")
	system.Exec(`ALTER TABLE mailbox DROP CONSTRAINT no_mail`)
	operator.do(http.MethodPost, "/console/dead/redrive?id=all", nil)
	says(page, "All that was due has followed")
	assert.NotContains(t, operator.page("/console/dead"), "failed again")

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
