package harness

import "net/http"

// An Order is a request that moves money or goods, with what its sender expects it to move.
type Order struct {
	Call
	user string
	// move is the ledger entry that success means, but for its id and balance.
	move movement
	// refusals are the codes that may turn it down.
	refusals []string
}

// A movement is a ledger entry, as the API lists it.
type movement struct {
	ID       string `json:"entry_id"`
	Kind     string `json:"kind"`
	Item     string `json:"item_id"`
	Campaign string `json:"campaign_id"`
	Amount   int64  `json:"amount"`
	Quantity int64  `json:"quantity"`
	Balance  int64  `json:"balance"`
}

func (m movement) isTrade() bool { return m.Kind == "purchase" || m.Kind == "refund" }

// A Ware is an item as a [Crowd] knows it. A zero Stock or PerUser is no limit.
type Ware struct {
	ID                    string
	Price, Stock, PerUser int64
}

func newOrder(path string, body Object, user string, move movement, refusals ...string) Order {
	return Order{Call: Call{Method: http.MethodPost, Path: path, Key: NewKey(), Body: body}, user: user, move: move, refusals: refusals}
}

// Order is a purchase of this ware.
func (w Ware) Order(user string, quantity int64) Order {
	refusals := []string{"insufficient_funds"}
	if w.Stock > 0 {
		refusals = append(refusals, "sold_out")
	}
	if w.PerUser > 0 {
		refusals = append(refusals, "limit_reached")
	}
	return newOrder("/purchase", Object{"user_id": user, "item_id": w.ID, "quantity": quantity}, user,
		movement{Kind: "purchase", Item: w.ID, Amount: -w.Price * quantity, Quantity: quantity}, refusals...)
}

func creditOrder(user string, amount int64) Order {
	return newOrder(UserPath(user, "credits"), Object{"amount": amount}, user, movement{Kind: "credit", Amount: amount})
}

func debitOrder(user string, amount int64) Order {
	return newOrder(UserPath(user, "debits"), Object{"amount": amount, "reason": "a fine"}, user,
		movement{Kind: "debit", Amount: -amount}, "insufficient_funds")
}

func consumptionOrder(user, item string, quantity int64) Order {
	return newOrder(UserPath(user, "consumptions"), Object{"item_id": item, "quantity": quantity}, user,
		movement{Kind: "consumption", Item: item, Quantity: -quantity}, "insufficient_items")
}

func refundOrder(bought Order, purchaseID string) Order {
	return newOrder("/purchases/"+purchaseID+"/refund", Object{"reason": "regret"}, bought.user,
		movement{Kind: "refund", Item: bought.move.Item, Amount: -bought.move.Amount, Quantity: -bought.move.Quantity},
		"already_refunded", "goods_consumed")
}
