package e2e

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

const (
	groupSize = 12
	isOdd     = "NEW.user_id LIKE 'odd-%'"
)

// A sharedGroup is purchases that wait for one transaction. Those of its "odd"
// users are in for trouble.
type sharedGroup struct {
	*scene
	writer     *harness.Trap
	odd, plain []string
	orders     map[string]harness.Order
	answers    chan groupAnswer
}

type groupAnswer struct {
	harness.Response
	user string
}

func newSharedGroup(t *testing.T) *sharedGroup {
	g := &sharedGroup{
		scene: newScene(t, "--writers=1", "--max-waiting="+strconv.Itoa(1+groupSize)),
		odd:   harness.Names("odd", 2), plain: harness.Names("plain", groupSize-1),
		orders: map[string]harness.Order{}, answers: make(chan groupAnswer, groupSize+1),
	}
	g.crowd.Fund(100, append(g.odd, g.plain...)...)
	g.writer = g.SetTrap(harness.Snare{On: "UPDATE ON wallets", When: "NEW.user_id = 'alice'"})
	return g
}

// form stalls the only writer and sends one request more than may wait. When
// that one is turned away, the others, an odd one among them, are a group.
func (g *sharedGroup) form(oddCtx context.Context) {
	leader := meanwhile(func() harness.Response { return g.crowd.Send(g.potion.Order("alice", 1)) })
	g.writer.AwaitCatch()
	for _, user := range append(g.odd, g.plain...) {
		ctx, order := g.t.Context(), g.potion.Order(user, 1)
		if strings.HasPrefix(user, "odd") {
			ctx = oddCtx
		}
		g.orders[user] = order
		go func() {
			answer, _ := g.shop.Try(ctx, order.Call) // no answer is a status of zero
			g.answers <- groupAnswer{answer, user}
		}()
	}
	turnedAway := <-g.answers
	turnedAway.ExpectProblem(http.StatusServiceUnavailable, "overloaded")
	delete(g.orders, turnedAway.user)
	g.writer.Disarm()
	leader().Expect(http.StatusCreated)
}

// expect requires success for the plain users, and returns who was answered last.
func (g *sharedGroup) expect(oddStatus int) (last string) {
	for range groupSize {
		answer, status := <-g.answers, http.StatusCreated
		if last = answer.user; strings.HasPrefix(last, "odd") {
			status = oddStatus
		}
		require.Equal(g.t, status, answer.Status, "%s: %s", answer.user, answer.Body)
	}
	return last
}

func (g *sharedGroup) resendAndVerify() {
	for _, order := range g.orders {
		g.crowd.Send(order).Expect(http.StatusCreated)
	}
	g.crowd.Verify()
}

func TestClientThatHangsUpDoesNotCancelItsGroup(t *testing.T) {
	t.Parallel()
	g := newSharedGroup(t)
	midway := g.SetTrap(harness.Snare{On: "UPDATE ON wallets", When: isOdd})
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	g.form(ctx)
	midway.AwaitCatch()
	const gaveUp = `http_server_request_duration_seconds_count{http_request_method="POST",http_response_status_code="503",http_route="/purchase"}`
	before := g.shop.Metric(gaveUp)
	hangUp()
	g.awaitSum(gaveUp, before+1, g.shop)
	midway.Disarm()

	g.expect(0)
	g.resendAndVerify()
}

func TestLockedUserDoesNotHoldUpTheirGroup(t *testing.T) {
	t.Parallel()
	g := newSharedGroup(t)
	unlock := g.LockUsers(g.odd...)
	g.form(t.Context())

	assert.Contains(t, g.odd, g.expect(http.StatusServiceUnavailable), "the others were answered first")
	g.buy("bob")
	unlock()
	g.resendAndVerify()
}

func TestFailingRequestFailsAloneInItsGroup(t *testing.T) {
	t.Parallel()
	g := newSharedGroup(t)
	poison := g.SetTrap(harness.Snare{On: "INSERT ON ledger", When: isOdd, Raise: harness.PlainError})
	g.form(t.Context())

	g.expect(http.StatusInternalServerError)
	poison.Disarm()
	g.resendAndVerify()
}
