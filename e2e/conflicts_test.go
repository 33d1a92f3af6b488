package e2e

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

func TestConflictWithRivalTransactionIsRetriedWithOneEffect(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.buy("alice")
	// The trap only times the rival: the serialization failure is PostgreSQL's own.
	afterSnapshot := s.SetTrap(harness.Snare{On: "UPDATE ON wallets"})
	order := s.potion.Order("alice", 1)
	answer := meanwhile(func() harness.Response { return s.shop.Do(order.Call) })
	afterSnapshot.AwaitCatch()
	s.Exec(`UPDATE inventory SET quantity = quantity WHERE user_id = 'alice'`)
	afterSnapshot.Disarm()

	bought := answer().Expect(http.StatusCreated)
	assert.EqualValues(t, 1, s.shop.Metric(attemptsRetried))
	assert.Equal(t, "2", s.shop.Get("/purchases/"+bought.Text("purchase_id")+"/trail").Text("attempts"))
	assert.Equal(t, bought.Body, s.crowd.Send(order).Body)
	s.crowd.Verify()
	assert.Len(t, s.crowd.Tap.Events(), 2)
}

func TestTwoInstancesNeverOverspendOneWallet(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	second := s.Start()
	s.crowd.Use(s.shop, second)
	round := 0
	harness.Await(t, "the instances have conflicted", func() bool {
		round++
		user := "spender-" + strconv.Itoa(round)
		s.crowd.Fund(10*s.potion.Price, user)
		outcomes := s.crowd.Burst(100, func(int) harness.Order { return s.potion.Order(user, 1) })
		require.Equal(t, map[string]int{"created": 10, "insufficient_funds": 90}, outcomes)
		return sumOfSeries(attemptsRetried, s.shop, second) > 0
	})
	s.crowd.Verify()
}

func TestTwoInstancesNeverOversellLimitedStock(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.crowd.Use(s.shop, s.Start())
	ticket := s.crowd.Offer(harness.Ware{ID: "ticket", Stock: 1000})
	fans := harness.Names("fan", 10_000)

	outcomes := s.crowd.Burst(len(fans), func(i int) harness.Order { return ticket.Order(fans[i], 1) })
	assert.Equal(t, map[string]int{"created": 1000, "sold_out": 9000}, outcomes)
	s.crowd.Verify()
	assert.Equal(t, 1000, s.Count(`SELECT sum(quantity)::bigint FROM inventory`), "those who were refused hold none")
}

func TestConflictAtAnyWriteOrAtCommitChangesNothingButTheAttempts(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	relic := s.crowd.Offer(harness.Ware{ID: "relic", Price: 10, Stock: 1000})
	rationed := s.crowd.Offer(harness.Ware{ID: "rationed", Price: 10, PerUser: 3})
	const losses = 2
	for number, site := range []struct {
		ware  harness.Ware
		snare harness.Snare
	}{
		{s.potion, harness.Snare{On: "UPDATE ON wallets", When: "NEW.balance = OLD.balance"}},
		{s.potion, harness.Snare{On: "INSERT ON inventory"}},
		{s.potion, harness.Snare{On: "INSERT ON outcomes"}},
		{s.potion, harness.Snare{On: "UPDATE ON wallets", When: "NEW.balance < OLD.balance"}},
		{rationed, harness.Snare{On: "UPDATE ON inventory", When: "NEW.quantity > OLD.quantity"}},
		{s.potion, harness.Snare{On: "INSERT ON ledger"}},
		{s.potion, harness.Snare{On: "INSERT ON unfolded_sales"}},
		{relic, harness.Snare{On: "UPDATE ON stock", When: "NEW.item_id = 'relic'"}},
		{s.potion, harness.Snare{On: "INSERT ON outbox_events"}},
		{s.potion, harness.Snare{On: "INSERT ON outbox_events", AtCommit: true}},
	} {
		for _, code := range []string{harness.SerializationFailure, harness.Deadlock} {
			snare, user := site.snare, code+"-"+strconv.Itoa(number)
			snare.Raise, snare.Times = code, losses
			s.crowd.Fund(100, user)
			before := s.shop.Metric(attemptsRetried)
			trap := s.SetTrap(snare)

			order := site.ware.Order(user, 3)
			bought := s.shop.Do(order.Call)
			require.Equal(t, http.StatusCreated, bought.Status, "%+v: %s", snare, bought.Body)
			assert.Equal(t, "70", bought.Text("balance"), "%+v", snare)
			assert.False(t, bought.Replayed(), "%+v", snare)
			assert.EqualValues(t, losses, s.shop.Metric(attemptsRetried)-before, "%+v", snare)
			assert.Equal(t, bought.Body, s.crowd.Send(order).Body, "%+v", snare)
			trap.Disarm()
		}
	}
	s.crowd.Verify()
	assert.Len(t, s.crowd.Tap.Events(), s.crowd.Purchases())
}

func TestRolledBackPurchaseHasNoEffectAndLeavesItsKeyFree(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	for _, failure := range []struct {
		raise, code string
		status      int
	}{
		{harness.SerializationFailure, "retries_exhausted", http.StatusServiceUnavailable},
		{harness.PlainError, "internal_error", http.StatusInternalServerError},
	} {
		// At COMMIT, so that every attempt has appended its event.
		trap := s.SetTrap(harness.Snare{On: "INSERT ON outbox_events", AtCommit: true, Raise: failure.raise})
		order := s.potion.Order("alice", 1)
		refused := s.shop.Do(order.Call).ExpectProblem(failure.status, failure.code)
		assert.Equal(t, failure.status == http.StatusServiceUnavailable, refused.Header.Get("Retry-After") != "")
		assert.Positive(t, trap.Catches())
		s.crowd.Verify()

		trap.Disarm()
		assert.False(t, s.crowd.Send(order).Expect(http.StatusCreated).Replayed())
		s.crowd.Verify()
	}
	assert.Positive(t, s.shop.Metric(attemptsRetried))
	assert.Positive(t, s.shop.Metric(`transaction_attempts_total{outcome="exhausted"}`))
	assert.Len(t, s.crowd.Tap.Events(), 2)
}

func TestSmallestPoolServesFiftyRequestsAtOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, "--database-connections=2", "--writers=4")
	users := harness.Names("user", 50)
	s.crowd.Fund(100, users...)
	orders, answers := make([]harness.Order, len(users)), make([]func() harness.Response, len(users))
	for i, user := range users {
		orders[i] = s.potion.Order(user, 1)
		answers[i] = meanwhile(func() harness.Response { return s.shop.Do(orders[i].Call) })
	}
	for i, answer := range answers {
		first := answer()
		assert.Equal(t, http.StatusCreated, first.Status, first.Body)
		assert.Equal(t, first.Body, s.crowd.Send(orders[i]).Body)
	}
	s.crowd.Verify()
}
