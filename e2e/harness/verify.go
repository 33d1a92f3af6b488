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
	sales := c.EarlierSales
	sold := map[string]int64{}
	for user, told := range c.accounts {
		ledger := readLedger(api, user)
		c.verifyLedger(user, told, ledger)
		c.verifyHoldings(api, user, ledger)

		var tradeIDs []string
		bought := Holdings{}
		for _, operation := range ledger {
			if order := told.operations[operation.id].Order; order.kind == "purchase" || order.kind == "refund" {
				tradeIDs = append(tradeIDs, operation.id)
				bought.add(order.units, 1)
				sales.count(order)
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
	c.verifyReports(api)
	for _, ware := range c.wares {
		require.Equal(c.t, strconv.FormatInt(sold[ware.ID], 10), api.Get("/items/"+ware.ID).Text("sold"), "sold of %s", ware.ID)
		require.True(c.t, ware.Stock == 0 || sold[ware.ID] <= ware.Stock, "%d of %s were sold", sold[ware.ID], ware.ID)
	}
}

// verifyReports holds the sums of the ledger to the counters and to the wallets.
func (c *Crowd) verifyReports(api *Client) {
	c.t.Helper()
	require.JSONEq(c.t, api.Get("/sales").Body, api.Get("/sales?zone=Etc/GMT").Body)
	closing := Holdings{}
	for _, day := range List[struct {
		Currency string
		Closing  int64
	}](api, "/balances?zone=Asia/Kathmandu") {
		closing[day.Currency] = day.Closing
	}
	for _, currency := range []string{"gold", freeGems, paidGems} {
		held := c.system.Count(`SELECT coalesce(sum(balance), 0)::bigint FROM wallets WHERE currency = '` + currency + `'`)
		require.EqualValues(c.t, held, closing[currency], "the closing balance of %s", currency)
	}
}

func (s *Sales) count(trade Order) {
	if trade.kind == "refund" {
		s.Refunds++
		return
	}
	s.Purchases, s.Revenue = s.Purchases+1, s.Revenue-trade.changes["gold"]-trade.changes[gem]
	for _, units := range trade.units {
		s.Units += units
	}
}

// A postedOperation is the entries of one operation, as lines. Entries give no balance of an item.
type postedOperation struct {
	id, kind, campaign string
	money, goods       []line
}

func (p postedOperation) changes() Holdings {
	changes := Holdings{}
	for _, l := range slices.Concat(p.money, p.goods) {
		changes.add(Holdings{l.Currency + l.Item: l.Change}, 1)
	}
	return changes
}

// readLedger returns a user's operations, oldest first.
func readLedger(api *Client, user string) (ledger []*postedOperation) {
	for _, entry := range slices.Backward(List[struct {
		Operation                 string `json:"operation_id"`
		Item                      string `json:"item_id"`
		Campaign                  string `json:"campaign_id"`
		Kind, Currency            string
		Amount, Quantity, Balance int64
	}](api, UserPath(user, "ledger"))) {
		if len(ledger) == 0 || ledger[len(ledger)-1].id != entry.Operation {
			ledger = append(ledger, &postedOperation{id: entry.Operation, kind: entry.Kind, campaign: entry.Campaign})
		}
		last := ledger[len(ledger)-1]
		if entry.Currency != "" {
			last.money = append(last.money, line{Currency: entry.Currency, Change: entry.Amount, Balance: entry.Balance})
		}
		if entry.Item != "" {
			last.goods = append(last.goods, line{Item: entry.Item, Change: entry.Quantity})
		}
	}
	return ledger
}

func (c *Crowd) verifyLedger(user string, told *account, ledger []*postedOperation) {
	c.t.Helper()
	unseen, unpaid, held := maps.Clone(told.operations), maps.Clone(told.rewards), Holdings{}
	for _, posted := range ledger {
		lines := slices.Concat(posted.money, posted.goods)
		for i, l := range lines {
			balance := held.add(Holdings{l.Currency + l.Item: l.Change}, 1)[l.Currency+l.Item]
			require.True(c.t, balance >= 0 && (l.Item != "" || l.Balance == balance), "%s should have %d after %+v", user, balance, l)
			lines[i].Balance = balance
		}
		if posted.kind == "reward" {
			require.Equal(c.t, Holdings{"gold": rewardGold, rewardItem: rewardMedals}, posted.changes(), "a reward of %s", user)
			unpaid[posted.campaign]--
			continue
		}
		asked := unseen[posted.id]
		require.Equal(c.t, asked.kind, posted.kind, "what %s asked for in %s, against the ledger", user, posted.id)
		require.Equal(c.t, asked.changes.pooled(), posted.changes().pooled(), "what %s asked for in %s, against the ledger", user, posted.id)
		require.Equal(c.t, asked.lines, lines, "what %s was told, against the ledger", user)
		delete(unseen, posted.id)
	}
	require.Empty(c.t, unseen, "%s was told of operations that the ledger does not have", user)
	for campaign, owed := range unpaid {
		require.Zero(c.t, owed, "payments that %s still owes to %s", campaign, user)
	}
}

func (c *Crowd) verifyHoldings(api *Client, user string, ledger []*postedOperation) {
	c.t.Helper()
	want := Holdings{}
	for _, posted := range ledger {
		want.add(posted.changes(), 1)
	}
	var wallet struct{ Balances Holdings }
	api.Get(UserPath(user, "wallet")).Expect(http.StatusOK).Decode(&wallet)
	require.Equal(c.t, want, Holdings{}.add(wallet.Balances, 1).add(api.Inventory(user), 1), "the wallet and inventory of %s", user)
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
