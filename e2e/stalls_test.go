package e2e

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/testenv"
)

// leaveOpen runs sql in a transaction that stays open until end is called.
func leaveOpen(t *testing.T, system *harness.System, sql string) (end func()) {
	t.Helper()
	rival, err := system.DB.Begin(t.Context())
	require.NoError(t, err)
	end = func() { _ = rival.Rollback(context.Background()) } // a rival that lost its server has ended too
	t.Cleanup(end)
	_, err = rival.Exec(t.Context(), sql)
	require.NoError(t, err)
	return end
}

// setReadOnly changes what new sessions get, and with evict ends the present ones.
func setReadOnly(system *harness.System, value string, evict bool) {
	system.Exec(`BEGIN READ WRITE; DO $$ BEGIN
		EXECUTE format('ALTER DATABASE %I SET default_transaction_read_only = ` + value + `', current_database()); END $$; COMMIT`)
	if evict {
		system.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
			WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'`)
	}
	system.DB.Reset()
}

// silenceInMidBatch loses the end of the next batch that commits a purchase, and
// all that follows it, as when a host dies between two packets.
func silenceInMidBatch(link *testenv.Proxy) *testenv.Injection {
	return link.Inject(testenv.Fault{Match: testenv.Contains("purchase.completed"), Action: testenv.Tear})
}

func TestAHostThatDiesInMidBatchDoesNotKeepItsLocks(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	link := testenv.NewProxy(t, system.DatabaseURL)
	doomed, survivor := system.Start("--database-url", link.URL(), "--roles=api"), system.Start()
	survivor.PutItem("sword", 1, harness.Object{"stock": 10})
	survivor.Credit("alice", 10)
	doomed.Buy("alice", "sword").Expect(http.StatusCreated)

	torn, order := silenceInMidBatch(link), harness.Purchase("alice", "sword", "torn")
	var buyer sync.WaitGroup
	buyer.Go(func() { _, _ = doomed.Try(t.Context(), order) }) // it gets no answer
	torn.Wait(t)
	doomed.Kill()
	buyer.Wait()

	harness.Await(t, "the survivor sells", func() bool { return survivor.Do(order).Status == http.StatusCreated })
	assert.EqualValues(t, 8, survivor.Gold("alice"))
	assert.Contains(t, survivor.Log(), "STUCK_SESSION_ENDED")
}

func TestALockedMailboxHoldsUpOnlyMail(t *testing.T) {
	t.Parallel()
	for _, connections := range []string{"2", "16"} {
		t.Run(connections, func(t *testing.T) {
			t.Parallel()
			system := harness.New(t)
			shop := system.Start("--database-connections", connections)
			shop.PutItem("potion", 1)
			shop.Credit("alice", 10)
			unlock := leaveOpen(t, system, `LOCK TABLE mailbox`)
			var readers sync.WaitGroup
			for range 40 {
				readers.Go(func() { assert.Equal(t, http.StatusOK, shop.Get("/users/alice/mail").Status, "a reader gave up first") })
			}
			harness.Await(t, "readers wait", func() bool {
				return system.Count(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) > 0
			})

			for range 3 {
				shop.Buy("alice", "potion").Expect(http.StatusCreated)
				shop.Get("/readyz").Expect(http.StatusOK)
			}
			if connections != "2" {
				assert.EqualValues(t, 7, shop.Gold("alice"))
				harness.Await(t, "sales are counted", func() bool { return shop.Sales().Purchases == 3 })
			}
			unlock()
			readers.Wait()
		})
	}
}

func TestAReadOnlySpellIsUnreadyAndEndsWithoutARestart(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	shop.PutItem("potion", 1)
	shop.Credit("alice", 10)
	order := harness.Purchase("alice", "potion", "once")

	setReadOnly(system, "on", true)
	harness.Await(t, "the instance says why it is unready", func() bool {
		answer := shop.Get("/readyz")
		return answer.Status == http.StatusServiceUnavailable && strings.Contains(answer.Body, "read-only")
	})
	shop.Do(order).Expect(http.StatusServiceUnavailable)
	harness.Await(t, "reads go on", func() bool { return shop.Get("/users/alice/wallet").Status == http.StatusOK })

	setReadOnly(system, "off", false)
	harness.Await(t, "it sells", func() bool { return shop.Do(order).Status == http.StatusCreated })
	harness.Await(t, "it is ready", func() bool { return shop.Get("/readyz").Status == http.StatusOK })
	system.AwaitEffects()
}

func TestRequestsWaitForTheFewConnectionsThatTheRoleMayOpen(t *testing.T) {
	t.Parallel()
	system := harness.On(t, testenv.LimitedDatabaseURL(t, 6), testenv.AMQPURL(t))
	shop := system.Start()
	shop.Unchecked = true
	shop.PutItem("potion", 1)
	var clients sync.WaitGroup
	for _, user := range harness.Names("user", 24) {
		shop.Credit(user, 10)
	}
	defer clients.Wait()
	for _, user := range harness.Names("user", 24) {
		clients.Go(func() {
			for _, resource := range []string{"wallet", "mail", "ledger", "inventory", "purchases"} {
				assert.Equal(t, http.StatusOK, shop.Get(harness.UserPath(user, resource)).Status)
				assert.Equal(t, http.StatusCreated, shop.Buy(user, "potion").Status)
			}
		})
	}
}

func TestPathsCursorsAndHEADMeanWhatTheySay(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	shop.Credit("alice", 10)
	for _, item := range []string{"a", "b", "a/b"} {
		shop.PutItem(item, 1)
		shop.Buy("alice", item).Expect(http.StatusCreated)
	}
	shop.Unchecked = true

	for _, path := range []string{"/items/a/", "/items/a/b", "/items/a%2Fb/", "/campaigns/c/"} {
		assert.Equal(t, "not_found", shop.Put(path, harness.Object{"name": "n", "price": 1, "active": false}).Text("code"), path)
	}
	assert.Len(t, harness.List[any](shop.Client, "/items"), 3)

	system.AwaitEffects()
	const filter = "&from=2020-01-01"
	next := "/sales/items?cursor=" + url.QueryEscape(shop.Get("/sales/items?limit=1"+filter).Expect(http.StatusOK).Text("next_cursor"))
	assert.Equal(t, http.StatusOK, shop.Get(next+filter+"&limit=5").Status)
	for _, other := range []string{"", "&from=2020-01-02", filter + "&item_id=b"} {
		assert.Equal(t, http.StatusBadRequest, shop.Get(next+other).Status, other)
	}

	for _, path := range []string{"/healthz", "/readyz", "/items", "/items/none", "/users/alice/mail", "/ledger.csv"} {
		get, head := shop.Get(path), shop.Do(harness.Call{Method: http.MethodHead, Path: path})
		assert.Equal(t, get.Status, head.Status, path)
		assert.Equal(t, get.Header.Get("Content-Type"), head.Header.Get("Content-Type"), path)
	}
}

func TestADatabaseThatIsNotUTF8IsRefused(t *testing.T) {
	t.Parallel()
	for _, encoding := range []string{"LATIN1", "EUC_KR"} {
		refusal := harness.On(t, testenv.EncodedDatabaseURL(t, encoding), "").Run("migrate")
		assert.NotZero(t, refusal.ExitCode)
		assert.Contains(t, refusal.Stderr, "encoding is "+encoding)
	}
}

func TestReceiptsWaitOutATransactionTimeout(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	timeout := "transaction_timeout"
	if system.Count(`SELECT count(*) FROM pg_settings WHERE name = $1`, timeout) == 0 {
		timeout = "statement_timeout" // the nearest thing before PostgreSQL 17
	}
	shop := system.Start()
	shop.PutItem("potion", 1)
	shop.Credit("alice", 1)
	unlock := leaveOpen(t, system, `LOCK TABLE mailbox`)
	require.Zero(t, shop.Stop())
	shop = system.Start("--database-url", system.DatabaseURL+"&"+timeout+"=1s")

	order := harness.Purchase("alice", "potion", "once")
	harness.Await(t, "it sells", func() bool { return shop.Do(order).Status == http.StatusCreated })
	harness.Await(t, "the receipt meets the timeout", func() bool { return strings.Contains(shop.Log(), "due to "+strings.ReplaceAll(timeout, "_", " ")) })
	unlock()

	harness.Await(t, "the receipt arrives", func() bool { return len(shop.Mail("alice")) == 1 })
}
