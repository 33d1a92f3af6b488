package harness

import (
	"maps"
	"net/http"
	"strings"
)

// An Order is a request that moves money or goods, with what its sender expects it to move.
type Order struct {
	Call
	user, kind string
	// changes is what success means for the user's holdings.
	changes Holdings
	// units is what success adds to the number sold of each ware.
	units map[string]int64
	// refusals are the codes that may turn it down.
	refusals []string
}

// Holdings are amounts of currencies and items. The harness gives no item a currency's name.
type Holdings map[string]int64

// The load's gems are spent from two balances.
const (
	gem      = "jewel"
	freeGems = "jewel_free"
	paidGems = "jewel_paid"
)

func isCurrency(name string) bool { return name == "gold" || strings.HasPrefix(name, gem) }

func (h Holdings) add(other Holdings, times int64) Holdings {
	for name, amount := range other {
		if h[name] += amount * times; h[name] == 0 {
			delete(h, name)
		}
	}
	return h
}

// pooled counts both kinds of gem as one, since a buyer cannot know which will pay.
func (h Holdings) pooled() Holdings {
	pooled := Holdings{}
	for name, amount := range h {
		if strings.HasPrefix(name, gem) {
			name = gem
		}
		pooled.add(Holdings{name: amount}, 1)
	}
	return pooled
}

// goods is the holdings in the API's shape.
func (h Holdings) goods() Object {
	currencies, items := Object{}, Object{}
	for name, amount := range h {
		if isCurrency(name) {
			currencies[name] = amount
		} else {
			items[name] = amount
		}
	}
	return Object{"currencies": currencies, "items": items}
}

// A Ware is an item as a [Crowd] knows it. A zero Stock or PerUser is no limit.
type Ware struct {
	ID                    string
	Price, Stock, PerUser int64
	// Cost, if set, stands in place of Price. Contents is by default one of itself.
	Cost, Contents Holdings
}

func newOrder(path string, body Object, user, kind string, changes Holdings, refusals ...string) Order {
	return Order{
		Call: Call{Method: http.MethodPost, Path: path, Key: NewKey(), Body: body},
		user: user, kind: kind, changes: changes, units: map[string]int64{}, refusals: refusals,
	}
}

// Order is a purchase of this ware.
func (w Ware) Order(user string, quantity int64) Order {
	order := cartOrder(user, quantity, w)
	order.Body = Object{"user_id": user, "item_id": w.ID, "quantity": quantity}
	return order
}

// cartOrder buys the same quantity of each ware.
func cartOrder(user string, quantity int64, wares ...Ware) Order {
	items := make([]Object, len(wares))
	order := newOrder("/purchase", Object{"user_id": user, "items": items}, user, "purchase", Holdings{}, "insufficient_funds")
	for i, w := range wares {
		items[i] = Object{"item_id": w.ID, "quantity": quantity}
		order.units[w.ID] += quantity
		order.changes.add(Holdings{"gold": w.Price}, -quantity).add(w.Cost, -quantity).add(w.Contents, quantity)
		if w.Contents == nil {
			order.changes.add(Holdings{w.ID: 1}, quantity)
		}
		if w.Stock > 0 {
			order.refusals = append(order.refusals, "sold_out")
		}
		if w.PerUser > 0 {
			order.refusals = append(order.refusals, "limit_reached")
		}
	}
	return order
}

func creditOrder(user string, amount int64) Order {
	return newOrder(UserPath(user, "credits"), Object{"amount": amount}, user, "credit", Holdings{"gold": amount})
}

func debitOrder(user string, amount int64) Order {
	return newOrder(UserPath(user, "debits"), Object{"amount": amount, "reason": "a fine"}, user, "debit", Holdings{"gold": -amount}, "insufficient_funds")
}

func consumptionOrder(user, item string, quantity int64) Order {
	return newOrder(UserPath(user, "consumptions"), Object{"item_id": item, "quantity": quantity}, user,
		"consumption", Holdings{item: -quantity}, "insufficient_items")
}

func exchangeOrder(user string, take, give Holdings) Order {
	return newOrder(UserPath(user, "operations"), Object{"take": take.goods(), "give": give.goods()}, user,
		"operation", Holdings{}.add(take, -1).add(give, 1), "insufficient_funds", "insufficient_items")
}

// A refundable is a purchase that one client made, less what it has had refunded.
type refundable struct {
	Order
	id string
}

// whole refunds all that remains.
func (r *refundable) whole() Order {
	order := newOrder("/purchases/"+r.id+"/refund", Object{"reason": "regret"}, r.user, "refund",
		Holdings{}.add(r.changes, -1), "already_refunded", "goods_consumed")
	order.units = Holdings{}.add(r.units, -1)
	return order
}

// oneGold gives one gold back, and takes nothing.
func (r *refundable) oneGold() Order {
	back := Holdings{"gold": 1}
	return newOrder("/purchases/"+r.id+"/refund", Object{"reason": "overcharged", "give_back": back.goods()}, r.user, "refund",
		back, "refund_exceeds_purchase")
}

func (r *refundable) after(refund Order) { r.changes = maps.Clone(r.changes).add(refund.changes, 1) }
