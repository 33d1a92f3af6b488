package e2e

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/status"
	"github.com/purchased/purchased/internal/testenv"
)

// A trouble is a shop with faults, what its status must then say, and the cure.
type trouble struct {
	shop *harness.Instance
	// want holds "code: part of the detail".
	want []string
	cure func()
}

func problemsOf(shop *harness.Instance) (problems []string) {
	var current status.Status
	shop.Get("/status").Expect(http.StatusOK).Decode(&current)
	for _, problem := range current.Problems {
		problems = append(problems, string(problem.Code)+": "+problem.Detail)
	}
	return problems
}

// bannerOf signs in to the console, and returns the page that follows.
func bannerOf(t *testing.T, shop *harness.Instance) string {
	t.Helper()
	cookies, err := cookiejar.New(nil)
	require.NoError(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, shop.URL+"/console/sign-in", strings.NewReader("token="+harness.OperatorToken))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	answer, err := (&http.Client{Jar: cookies}).Do(request)
	require.NoError(t, err)
	defer func() { _ = answer.Body.Close() }()
	page, err := io.ReadAll(answer.Body)
	require.NoError(t, err)
	_, banner, found := strings.Cut(string(page), `<div id="status"`)
	require.True(t, found)
	banner, _, _ = strings.Cut(banner, "</div>")
	return banner
}

// Most problems count only after 15 s, so all the shops wait together.
func TestEachTroubleShowsInTheStatusAndClears(t *testing.T) {
	t.Parallel()
	began := time.Now()
	troubles := []trouble{lockedMailboxAndMore(t), noConsumerAndMore(t), noBrokerAndMore(t)}
	for _, trouble := range troubles {
		for _, want := range trouble.want {
			code, detail, _ := strings.Cut(want, ": ")
			harness.Await(t, "the status says "+want, func() bool {
				return slices.ContainsFunc(problemsOf(trouble.shop), func(problem string) bool {
					return strings.HasPrefix(problem, code) && strings.Contains(problem, detail)
				})
			})
			assert.Contains(t, bannerOf(t, trouble.shop), "#"+strings.ReplaceAll(code, "_", "-")+`">What to do`)
		}
	}
	t.Logf("all had shown after %v, set-up included", time.Since(began).Round(time.Second))
	shop := troubles[0].shop
	assert.EqualValues(t, 1, shop.Metric(`status_problem{code="email_behind"}`))
	told := shop.Run("status")
	assert.Equal(t, 1, told.ExitCode)
	assert.Contains(t, told.Stdout, "see docs/runbook.md#email_behind")

	for _, trouble := range troubles {
		trouble.cure()
	}
	for _, trouble := range troubles {
		harness.Await(t, "the status clears of "+trouble.want[0], func() bool { return len(problemsOf(trouble.shop)) == 0 })
		assert.NotContains(t, bannerOf(t, trouble.shop), "What to do")
	}
	assert.Zero(t, shop.Run("status").ExitCode)
	assert.Zero(t, shop.Metric("status_problem"))
}

func lockedMailboxAndMore(t *testing.T) trouble {
	server := startMailServer(t, false)
	server.down.Store(true)
	s := newScene(t, server.flag("smtp"))
	s.shop.Put("/users/alice/contact", harness.Object{"email": "alice@example.com"}).Expect(http.StatusOK)
	lock, err := s.DB.Begin(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = lock.Rollback(t.Context()) })
	_, err = lock.Exec(t.Context(), `LOCK TABLE mailbox`)
	require.NoError(t, err)
	unbind := bindFullQueue(t, s.System)
	s.buy("alice")
	return trouble{s.shop, []string{"consumer_behind: The mail consumer is", "email_behind: connect", "subscriber_refusing: nack"}, func() {
		require.NoError(t, lock.Rollback(t.Context()))
		server.down.Store(false)
		unbind()
	}}
}

func noConsumerAndMore(t *testing.T) trouble {
	s := newScene(t, noConsumers)
	s.Exec(`INSERT INTO outbox_parked (redriven, consumer, event_id, aggregate, type, traceparent, body, last_error)
		VALUES (true, 'sales', '', '', '', '', '{"specversion":"1.0","id":"x","type":"other","data":1}', 'no'), (false, 'mail', '', '', '', '', '', 'no')`)
	return trouble{s.shop, []string{"consumer_behind: No process consumes", "consumer_behind: redriven letter", "dead_letters: 1"}, func() {
		s.actOnLetters("skip", "--all")
		s.Start(consumersOnly)
	}}
}

// The instance that is asked has no link to the broker, and hears of it from the other.
func noBrokerAndMore(t *testing.T) trouble {
	s := newScene(t, apiOnly)
	link := testenv.NewProxy(t, s.AMQPURL)
	link.Refuse()
	s.Start(consumersOnly, "--amqp-url", link.URL())
	draftCampaign(s.shop, 3, nil)
	s.shop.Post("/campaigns/sorry/start?allow_new_users=true", "", nil).Expect(http.StatusOK)
	s.shop.Credit("carol", 1) // its event waits
	failing := s.SetTrap(harness.Snare{On: "INSERT ON ledger", Raise: "53100"})
	s.shop.Buy("alice", "potion").Expect(http.StatusServiceUnavailable)
	harness.Await(t, "purchases fail", func() bool { return strings.Contains(s.shop.Get("/status").Body, "purchases_failing") })
	failing.Disarm()
	return trouble{s.shop, []string{"broker_away: Instance", "campaign_stalled: sorry", "outbox_lag: Events have waited"}, func() {
		link.Accept()
		s.Start(dispatcherOnly)
	}}
}
