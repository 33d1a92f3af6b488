package harness

import (
	"cmp"
	"context"
	"hash/crc32"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sync/errgroup"
)

const (
	// A client hangs up after this long, twice as long the next time, and so on.
	firstTimeout = 2 * time.Second
	resendPause  = 20 * time.Millisecond
	burstClients = 100
)

// A Crowd is clients that send each request until its outcome is certain, and
// remember what they were told. Its requests are safe on any goroutine.
type Crowd struct {
	// EarlierSales is what the shop had sold before the crowd came.
	EarlierSales Sales

	// Tap receives the events of all that the crowd buys.
	Tap *Tap

	t      testing.TB
	system *System
	doors  atomic.Pointer[[]*Client]
	wares  []Ware

	purchases, resends atomic.Int64

	mu       sync.Mutex
	accounts map[string]*account
}

// An account is what one user was told.
type account struct {
	operations map[string]toldOperation // by id
	// rewards counts payments by campaign. Each campaign in it owes one mail.
	rewards map[string]int
}

type toldOperation struct {
	Order
	lines []line
}

// A line is one of an operation, as answers give it.
type line struct {
	Currency        string
	Item            string `json:"item_id"`
	Change, Balance int64
}

// NewCrowd returns a crowd that calls these instances.
func (s *System) NewCrowd(instances ...*Instance) *Crowd {
	s.t.Helper()
	c := &Crowd{Tap: &Tap{system: s}, t: s.t, system: s, accounts: map[string]*account{}}
	c.Tap.Declare()
	c.Use(instances...)
	return c
}

// Use changes the instances that the crowd calls.
func (c *Crowd) Use(instances ...*Instance) {
	doors := make([]*Client, len(instances))
	for i, instance := range instances {
		doors[i] = NewClient(c.t, instance.URL)
		doors[i].Unchecked = true
	}
	c.doors.Store(&doors)
}

func (c *Crowd) door(number int) *Client {
	doors := *c.doors.Load()
	return doors[number%len(doors)]
}

// homeDoor spreads users over the instances, each always to the same one.
func homeDoor(user string) int { return int(crc32.ChecksumIEEE([]byte(user)) >> 8) }

// Purchases counts the purchases that the crowd was told it made.
func (c *Crowd) Purchases() int { return int(c.purchases.Load()) }

// Resends counts the tries that left a client in doubt.
func (c *Crowd) Resends() int { return int(c.resends.Load()) }

// Offer lists a ware in the catalogue.
func (c *Crowd) Offer(ware Ware) Ware {
	c.t.Helper()
	terms := Object{}
	if ware.Stock > 0 {
		terms["stock"] = ware.Stock
	}
	if ware.PerUser > 0 {
		terms["per_user_limit"] = ware.PerUser
	}
	if ware.Cost != nil {
		terms["price"], terms["cost"] = nil, ware.Cost.goods()
	}
	if ware.Contents != nil {
		terms["contents"] = ware.Contents.goods()
	}
	c.door(0).PutItem(ware.ID, ware.Price, terms)
	c.wares = append(c.wares, ware)
	return ware
}

// Names returns prefix-0, prefix-1 and so on.
func Names(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = prefix + "-" + strconv.Itoa(i)
	}
	return names
}

// Fund credits each user.
func (c *Crowd) Fund(amount int64, users ...string) {
	c.Burst(len(users), func(i int) Order { return creditOrder(users[i], amount) })
}

// Buy has each user in turn buy one of a ware, and ends the test if one cannot.
func (c *Crowd) Buy(ware Ware, users ...string) {
	c.t.Helper()
	for _, user := range users {
		c.Send(ware.Order(user, 1)).Expect(http.StatusCreated)
	}
}

// Burst sends many orders at once, to the instances in turn, and counts their
// outcomes: "created", or a refusal's code.
func (c *Crowd) Burst(count int, order func(i int) Order) map[string]int {
	answers := make([]Response, count)
	var clients errgroup.Group
	clients.SetLimit(burstClients)
	for i := range count {
		clients.Go(func() error {
			answers[i] = c.sendThrough(i, order(i))
			return nil
		})
	}
	_ = clients.Wait() // clients report to the test
	outcomes := map[string]int{}
	for _, answer := range answers {
		outcomes[cmp.Or(answer.Text("code"), "created")]++
	}
	return outcomes
}

// Send returns an order's outcome, and records it.
func (c *Crowd) Send(order Order) Response { return c.sendThrough(homeDoor(order.user), order) }

func (c *Crowd) sendThrough(door int, order Order) Response {
	answer := c.insist(door, order.Call)
	switch answer.Status {
	case 0:
	case http.StatusCreated:
		c.record(order, answer)
	default:
		assert.Contains(c.t, order.refusals, answer.Text("code"), "%s %v: %s", order.Path, order.Body, answer.Body)
	}
	return answer
}

// insist sends a call to one instance after another until an answer leaves no
// doubt. The status is zero if the test has failed or ended first.
func (c *Crowd) insist(door int, call Call) Response {
	timeout, deadline := firstTimeout, time.Now().Add(2*Patience)
	for ; c.t.Context().Err() == nil; door++ {
		ctx, cancel := context.WithTimeout(c.t.Context(), timeout)
		answer, err := c.door(door).Try(ctx, call)
		if ctx.Err() != nil {
			timeout *= 2
		}
		cancel()
		if err == nil && answer.Status != http.StatusServiceUnavailable {
			return answer
		}
		if time.Now().After(deadline) {
			c.t.Errorf("%s %s never got a certain answer; the last was %v %s", call.Method, call.Path, err, answer.Body)
			break
		}
		c.resends.Add(1)
		time.Sleep(resendPause)
	}
	return Response{t: c.t}
}

func (c *Crowd) record(order Order, answer Response) {
	var told struct {
		OperationID string `json:"operation_id"`
		RefundID    string `json:"refund_id"`
		PurchaseID  string `json:"purchase_id"`
		Lines       []line
	}
	answer.Decode(&told)
	id := cmp.Or(told.OperationID, told.RefundID, told.PurchaseID)
	c.withAccount(order.user, func(a *account) {
		if _, known := a.operations[id]; !known && order.kind == "purchase" {
			c.purchases.Add(1)
		}
		a.operations[id] = toldOperation{order, told.Lines}
	})
}

func (c *Crowd) withAccount(user string, change func(*account)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.accounts[user] == nil {
		c.accounts[user] = &account{operations: map[string]toldOperation{}, rewards: map[string]int{}}
	}
	change(c.accounts[user])
}
