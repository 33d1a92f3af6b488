package harness

import (
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"
)

// Verify waits for every effect, then holds the API and the tap to what the
// crowd was told: nothing lost, nothing doubled, each user's events in order.
// No request may be under way.
func (c *Crowd) Verify() {
	c.t.Helper()
	c.system.AwaitEffects()
	api := c.door(0)
	require.Equal(c.t, "0", api.Get("/outbox").Expect(http.StatusOK).Text("dead"), "dead letters")

	arrivals, arrived := map[string][]string{}, map[string]bool{}
	for _, event := range c.Tap.Events() {
		if !arrived[event.ID] {
			arrived[event.ID] = true
			arrivals[event.User] = append(arrivals[event.User], event.ID)
		}
	}
	var sales Sales
	sold := map[string]int64{}
	for user, told := range c.accounts {
		ledger := List[movement](api, UserPath(user, "ledger"))
		slices.Reverse(ledger)
		c.verifyLedger(user, told, ledger)
		c.verifyHoldings(api, user, ledger)

		var tradeIDs []string
		bought := map[string]int64{}
		for _, move := range ledger {
			if move.isTrade() {
				tradeIDs = append(tradeIDs, move.ID)
				bought[move.Item] += move.Quantity
				sales.count(move)
			}
		}
		for _, ware := range c.wares {
			sold[ware.ID] += bought[ware.ID]
			require.True(c.t, ware.PerUser == 0 || bought[ware.ID] <= ware.PerUser, "%s bought %d of %s", user, bought[ware.ID], ware.ID)
		}
		c.verifyMail(api, user, told, tradeIDs)
		require.Equal(c.t, tradeIDs, arrivals[user], "the events of %s, in order of first arrival", user)
		delete(arrivals, user)
	}
	require.Empty(c.t, arrivals, "events of users who were told of nothing")
	require.Equal(c.t, sales, api.Sales(), "the sales counters")
	for _, ware := range c.wares {
		require.Equal(c.t, strconv.FormatInt(sold[ware.ID], 10), api.Get("/items/"+ware.ID).Text("sold"), "sold of %s", ware.ID)
		require.True(c.t, ware.Stock == 0 || sold[ware.ID] <= ware.Stock, "%d of %s were sold", sold[ware.ID], ware.ID)
	}
}

func (s *Sales) count(trade movement) {
	if trade.Kind == "refund" {
		s.Refunds++
		return
	}
	s.Purchases, s.Units, s.Revenue = s.Purchases+1, s.Units+trade.Quantity, s.Revenue-trade.Amount
}

func (c *Crowd) verifyLedger(user string, told *account, ledger []movement) {
	c.t.Helper()
	unseen, unpaid := maps.Clone(told.moves), maps.Clone(told.rewards)
	for _, move := range ledger {
		if move.Kind == "reward" {
			require.Equal(c.t, [2]int64{rewardGold, rewardMedals}, [2]int64{move.Amount, move.Quantity}, "a reward of %s", user)
			unpaid[move.Campaign]--
			continue
		}
		require.Equal(c.t, unseen[move.ID], move, "what %s was told, against the ledger", user)
		delete(unseen, move.ID)
	}
	require.Empty(c.t, unseen, "%s was told of entries that the ledger does not have", user)
	for campaign, owed := range unpaid {
		require.Zero(c.t, owed, "payments that %s still owes to %s", campaign, user)
	}
}

func (c *Crowd) verifyHoldings(api *Client, user string, ledger []movement) {
	c.t.Helper()
	var gold int64
	held := map[string]int64{}
	for _, move := range ledger {
		gold += move.Amount
		held[move.Item] += move.Quantity
		require.True(c.t, gold >= 0 && held[move.Item] >= 0, "%s is overdrawn by %+v", user, move)
		require.True(c.t, move.Amount == 0 || move.Balance == gold, "%s should have %d after %+v", user, gold, move)
	}
	maps.DeleteFunc(held, func(_ string, quantity int64) bool { return quantity == 0 })
	require.Equal(c.t, gold, api.Gold(user), "the wallet of %s", user)
	require.Equal(c.t, held, api.Inventory(user), "the inventory of %s", user)
}

func (c *Crowd) verifyMail(api *Client, user string, told *account, tradeIDs []string) {
	c.t.Helper()
	owed := slices.AppendSeq(slices.Clone(tradeIDs), maps.Keys(told.rewards))
	var got []string
	for _, mail := range api.Mail(user) {
		if mail.CampaignID != "" {
			got = append(got, mail.CampaignID)
		} else {
			got = append(got, mail.ID)
		}
	}
	slices.Sort(owed)
	slices.Sort(got)
	require.Equal(c.t, owed, got, "the mail of %s", user)
}

// Audit runs `purchased audit` on a system at rest, where nothing is in transit.
func (s *System) Audit(flags ...string) Result {
	s.t.Helper()
	return s.Run(append([]string{"audit", "--transit", "0s"}, flags...)...)
}

// RequireCleanAudit ends the test if the audit finds anything.
func (s *System) RequireCleanAudit() {
	s.t.Helper()
	audit := s.Audit()
	require.Zero(s.t, audit.ExitCode, "%s%s", audit.Stdout, audit.Stderr)
}
