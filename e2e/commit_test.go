package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/testenv"
)

func TestResendAfterDoubtfulCommitDebitsOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	link := testenv.NewProxy(t, s.DatabaseURL)
	remote := s.Start(apiOnly, "--database-url", link.URL())
	// A purchase's event travels in the same write as its COMMIT.
	carriesCommit := testenv.Contains("purchase.completed")
	atCommit := func(action testenv.Action) *testenv.Injection {
		return link.Inject(testenv.Fault{Direction: testenv.ToServer, Match: carriesCommit, Action: action})
	}
	resend := func(order harness.Order) (replayed bool) {
		return s.crowd.Send(order).Expect(http.StatusCreated).Replayed()
	}

	order := s.potion.Order("alice", 1)
	atCommit(testenv.Cut)
	remote.Do(order.Call).ExpectProblem(http.StatusServiceUnavailable, "outcome_unknown")
	assert.False(t, resend(order), "the COMMIT was lost")

	order = s.potion.Order("alice", 2)
	slowCommit := s.SetTrap(harness.Snare{On: "INSERT ON ledger", AtCommit: true})
	first := meanwhile(func() harness.Response { return remote.Do(order.Call) })
	slowCommit.AwaitCatch()
	link.Refuse() // or the driver's cancel request would race the COMMIT
	link.Cut()
	first().ExpectProblem(http.StatusServiceUnavailable, "outcome_unknown")
	second := s.resendWhileBlocked(order)
	slowCommit.Disarm()
	assert.True(t, second().Expect(http.StatusCreated).Replayed(), "the COMMIT landed after its sender had given up")
	link.Accept()
	harness.Await(t, "the instance has reconnected", func() bool { return remote.Get("/readyz").Status == http.StatusOK })

	order = s.potion.Order("alice", 3)
	delayed := atCommit(testenv.Hold)
	first = meanwhile(func() harness.Response { return s.untilCommitIsSent(remote, order) })
	delayed.Wait(t)
	second = s.resendWhileBlocked(order)
	delayed.Remove()
	assert.Equal(t, first().Expect(http.StatusCreated).Body, second().Body, "the COMMIT was delayed")

	order = s.potion.Order("alice", 4)
	// The answers to the purchase's inserts come with the answer to its COMMIT.
	inserted, committed := testenv.Contains("INSERT 0 1"), testenv.Contains("COMMIT\x00")
	link.Inject(testenv.Fault{Direction: testenv.ToClient, Action: testenv.Cut, Match: func(chunk []byte) bool { return inserted(chunk) && committed(chunk) }})
	s.untilCommitIsSent(remote, order).ExpectProblem(http.StatusServiceUnavailable, "outcome_unknown")
	assert.True(t, resend(order), "only the reply was lost")

	s.crowd.Verify()
	assert.EqualValues(t, startingGold-(1+2+3+4)*s.potion.Price, s.shop.Gold("alice"))
}

// resendWhileBlocked returns once the resend has waited in vain for the first try's locks.
func (s *scene) resendWhileBlocked(order harness.Order) (wait func() harness.Response) {
	const failed = `transaction_attempts_total{outcome="failed"}`
	before := s.shop.Metric(failed)
	wait = meanwhile(func() harness.Response { return s.crowd.Send(order) })
	s.awaitSum(failed, before+1, s.shop)
	return wait
}

// untilCommitIsSent gets past the connections that an earlier cut left in the pool.
func (s *scene) untilCommitIsSent(instance *harness.Instance, order harness.Order) (answer harness.Response) {
	for range 20 {
		if answer = instance.Do(order.Call); answer.Text("code") != "database_unavailable" {
			break
		}
	}
	return answer
}
