package harness

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A LoadPlan sizes a [Load].
type LoadPlan struct {
	Seed           uint64
	Users, Clients int
	// Purchases is about how many there will be. Stock and funds are cut to it,
	// so that some run out on the way.
	Purchases int
	// Campaigns run one after another, spread over the purchases.
	Campaigns int
}

// A Load is a crowd that keeps making operations of every kind.
type Load struct {
	*Crowd
	plan             LoadPlan
	users            []string
	common           []Ware
	scarce           [2]Ware
	rationed, bundle Ware
	ending           context.Context
	end              context.CancelFunc
	clients          sync.WaitGroup
	keptForLater     sync.Map // of *Order to its Response
}

// StartLoad stocks the shop and sets the clients going.
func (c *Crowd) StartLoad(plan LoadPlan) *Load {
	c.t.Helper()
	l := &Load{Crowd: c, plan: plan, users: Names("player", plan.Users)}
	for i, id := range Names("potion", 5) {
		l.common = append(l.common, c.Offer(Ware{ID: id, Price: int64(i + 1)}))
	}
	for i, id := range Names("relic", len(l.scarce)) {
		l.scarce[i] = c.Offer(Ware{ID: id, Price: 9, Stock: int64(plan.Purchases/50 + 1)})
	}
	c.door(0).Put("/currencies/"+gem, Object{"spends": []string{freeGems, paidGems}}).Expect(http.StatusOK)
	l.bundle = c.Offer(Ware{ID: "chest", Cost: Holdings{"gold": 2, gem: 3}, Contents: Holdings{"potion-0": 2, "potion-1": 1, "potion-2": 1}})
	l.rationed = c.Offer(Ware{ID: "starter-pack", Price: 2, PerUser: 3})
	c.Offer(Ware{ID: rewardItem})
	c.Fund(int64(3*plan.Purchases/plan.Users+10), l.users...)

	l.ending, l.end = context.WithCancel(c.t.Context())
	c.t.Cleanup(l.clients.Wait)
	for number := range plan.Clients {
		l.clients.Go(func() { l.shop(number) })
	}
	l.clients.Go(l.runCampaigns)
	return l
}

// AnyUser picks one of the load's users.
func (l *Load) AnyUser(random *rand.Rand) string { return l.users[random.IntN(len(l.users))] }

// AwaitPurchases waits until the crowd has made this many in all.
func (l *Load) AwaitPurchases(total int) {
	l.t.Helper()
	for made := l.Purchases(); made < total; made = l.Purchases() {
		Await(l.t, "purchases go on", func() bool { return l.Purchases() > made })
		require.False(l.t, l.t.Failed(), "a client has failed")
	}
}

// AwaitMore waits for this many further purchases.
func (l *Load) AwaitMore(purchases int) {
	l.t.Helper()
	l.AwaitPurchases(l.Purchases() + purchases)
}

// Finish lets every client learn its last outcome, sends a sample of old
// requests again, verifies the crowd's record and runs the audit.
func (l *Load) Finish() {
	l.t.Helper()
	l.end()
	l.clients.Wait()
	for order, first := range l.keptForLater.Range {
		again := l.Send(*order.(*Order))
		require.Equal(l.t, first.(Response).Body, again.Body, "an old key's outcome")
		require.True(l.t, again.Replayed(), again.Body)
	}
	l.Verify()
	l.system.RequireCleanAudit()
}

func (l *Load) shop(number int) {
	random := rand.New(rand.NewPCG(l.plan.Seed, uint64(number)+1))
	var last *refundable
	for l.ending.Err() == nil {
		user, quantity := l.AnyUser(random), 1+random.Int64N(3)
		common := l.common[random.IntN(len(l.common))]
		var order Order
		switch roll := random.IntN(100); {
		case roll < 6:
			order = creditOrder(user, 1+random.Int64N(200))
		case roll < 8:
			order = debitOrder(user, 1+random.Int64N(60))
		case roll < 12:
			order = consumptionOrder(user, common.ID, 3*quantity)
		case roll < 15 && last != nil:
			order = last.whole()
		case roll < 16 && last != nil:
			order = last.oneGold()
		case roll < 17:
			order = l.scarce[0].Order(user, quantity)
		case roll < 19: // in both orders, which would deadlock if stock were taken as it is named
			order = cartOrder(user, 1, l.scarce[roll%2], common, l.scarce[1-roll%2])
		case roll < 22:
			order = l.rationed.Order(user, 1)
		case roll < 26:
			order = l.bundle.Order(user, quantity)
		case roll < 29:
			order = exchangeOrder(user, nil, Holdings{freeGems: 2 * quantity, paidGems: 7})
		case roll < 31:
			order = exchangeOrder(user, Holdings{"potion-0": 2, "gold": 1}, Holdings{"potion-3": 1})
		default:
			order = common.Order(user, quantity)
		}
		switch answer := l.deliver(order, random); {
		case answer.Status != http.StatusCreated:
		case order.kind == "purchase":
			last = &refundable{order, answer.Text("purchase_id")}
		case order.kind == "refund":
			last.after(order)
		}
	}
}

// deliver sends most orders to the user's own instance, and some to two at once.
func (l *Load) deliver(order Order, random *rand.Rand) Response {
	roll := random.IntN(100)
	var twin Response
	var impatient sync.WaitGroup
	if roll < 3 {
		impatient.Go(func() { twin = l.sendThrough(homeDoor(order.user)+1, order) })
	}
	answer := l.Send(order)
	impatient.Wait()
	if twin.Status != 0 && answer.Status != 0 {
		assert.Equal(l.t, answer.Body, twin.Body, "one key, sent twice at once")
	}
	if roll == 99 {
		l.keptForLater.Store(new(order), answer)
	}
	return answer
}
