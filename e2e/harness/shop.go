package harness

import (
	"crypto/rand"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
)

// NewKey returns an idempotency key that has not been used.
func NewKey() string { return rand.Text() }

// UserPath is the path of one of a user's resources.
func UserPath(user, resource string) string { return "/users/" + url.PathEscape(user) + "/" + resource }

// PutItem lists an item at a price in gold, with any further terms.
func (c *Client) PutItem(id string, price int64, terms ...Object) {
	c.t.Helper()
	item := Object{"name": "The " + id, "price": price}
	for _, more := range terms {
		maps.Copy(item, more)
	}
	c.Put("/items/"+url.PathEscape(id), item).Expect(http.StatusOK)
}

// Credit gives a user gold.
func (c *Client) Credit(user string, amount int64) {
	c.t.Helper()
	c.Post(UserPath(user, "credits"), NewKey(), Object{"amount": amount}).Expect(http.StatusCreated)
}

// Purchase is the call that buys one of an item.
func Purchase(user, item, key string) Call {
	return Call{Method: http.MethodPost, Path: "/purchase", Key: key, Body: Object{"user_id": user, "item_id": item}}
}

// Buy asks for one of an item, with a new key.
func (c *Client) Buy(user, item string) Response {
	c.t.Helper()
	return c.Do(Purchase(user, item, NewKey()))
}

// Gold is a user's balance.
func (c *Client) Gold(user string) int64 {
	c.t.Helper()
	var wallet struct{ Balances map[string]int64 }
	c.Get(UserPath(user, "wallet")).Expect(http.StatusOK).Decode(&wallet)
	return wallet.Balances["gold"]
}

// List follows a list to its last page. Path may have a query.
func List[T any](c *Client, path string) (all []T) {
	c.t.Helper()
	if !strings.Contains(path, "?") {
		path += "?limit=1000"
	}
	for cursor := new(""); cursor != nil; {
		var page struct {
			Data []T     `json:"data"`
			Next *string `json:"next_cursor"`
		}
		c.Get(path + "&cursor=" + *cursor).Expect(http.StatusOK).Decode(&page)
		all, cursor = append(all, page.Data...), page.Next
	}
	return all
}

// Inventory is what a user holds.
func (c *Client) Inventory(user string) map[string]int64 {
	c.t.Helper()
	held := map[string]int64{}
	for _, stack := range List[struct {
		Item     string `json:"item_id"`
		Quantity int64  `json:"quantity"`
	}](c, UserPath(user, "inventory")) {
		held[stack.Item] = stack.Quantity
	}
	return held
}

// A Mail is what tests need of one.
type Mail struct {
	ID         string `json:"mail_id"`
	Subject    string `json:"subject"`
	Body       string `json:"body"`
	PurchaseID string `json:"purchase_id"`
	CampaignID string `json:"campaign_id"`
}

// Mail is a user's whole mailbox.
func (c *Client) Mail(user string) []Mail {
	c.t.Helper()
	return List[Mail](c, UserPath(user, "mail"))
}

// Sales are the counters over all days and currencies.
type Sales struct{ Purchases, Units, Revenue, Refunds int64 }

// Sales reads the counters.
func (c *Client) Sales() (sum Sales) {
	c.t.Helper()
	var report struct{ Totals []Sales }
	c.Get("/sales").Expect(http.StatusOK).Decode(&report)
	for _, total := range report.Totals {
		sum = Sales{sum.Purchases + total.Purchases, sum.Units + total.Units, sum.Revenue + total.Revenue, sum.Refunds + total.Refunds}
	}
	return sum
}

// Metric sums the series of /metrics whose line begins with prefix, such as
// `transaction_attempts_total{outcome="retried"}`. There must be one.
func (c *Client) Metric(prefix string) (sum float64) {
	c.t.Helper()
	found := false
	for line := range strings.Lines(c.Get("/metrics").Expect(http.StatusOK).Body) {
		if strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			require.NoError(c.t, err)
			sum, found = sum+value, true
		}
	}
	require.True(c.t, found, "no metric begins with %s", prefix)
	return sum
}

// AwaitEffects waits until the outbox is empty, and the mail and sales consumers
// have both handled the event of every purchase and refund in the ledger.
func (s *System) AwaitEffects() {
	s.t.Helper()
	Await(s.t, "every effect is applied", func() bool {
		return s.Count(`
			SELECT (SELECT count(*) FROM outbox_events) + (
				SELECT count(*) FROM ledger, unnest('{mail,sales}'::text[]) AS name
				WHERE kind IN ('purchase', 'refund') AND operation_id IS NULL
				  AND NOT EXISTS (SELECT FROM outbox_handled WHERE consumer = name AND event_id = entry_id::text)
				  AND (NOT EXISTS (SELECT FROM effect_pruned WHERE effect = name AND through >= entry_id)
				       OR EXISTS (SELECT FROM effect_gaps gap WHERE effect = name AND gap.entry_id = ledger.entry_id)))`) == 0
	})
}
