package purchase

import "fmt"

// Code is the stable name of a reason to refuse.
type Code string

// Refusals that the request alone explains. They do not use up its key.
const (
	InvalidRequest   Code = "invalid_request"
	ItemNotFound     Code = "item_not_found"
	PurchaseNotFound Code = "purchase_not_found"
	KeyRequired      Code = "idempotency_key_required"
	KeyReused        Code = "idempotency_key_reused"
)

// Refusals that rest on the shop's state. They are pinned to the request's key,
// so that a late duplicate cannot charge a user who was told no.
const (
	InsufficientFunds Code = "insufficient_funds"
	InsufficientItems Code = "insufficient_items"
	SoldOut           Code = "sold_out"
	LimitReached      Code = "limit_reached"
	PriceChanged      Code = "price_changed"
	NotOnSale         Code = "not_on_sale"
	BalanceLimit      Code = "balance_limit"
	InventoryLimit    Code = "inventory_limit"
	AlreadyRefunded   Code = "already_refunded"
	GoodsConsumed     Code = "goods_consumed"
	StockBelowSold    Code = "stock_below_sold"
)

// A Refusal is a considered no: nothing moved, and Detail says what to do.
type Refusal struct { //nolint:errname // as often an outcome as an error
	Code   Code
	Detail string
}

func (r *Refusal) Error() string { return r.Detail }

// Refuse makes a refusal with a formatted detail.
func Refuse(code Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalid refuses malformed input.
func Invalid(format string, args ...any) error { return Refuse(InvalidRequest, format, args...) }

func unknownItem(id ItemID) *Refusal {
	return Refuse(ItemNotFound, "there is no item %q in the catalogue", id)
}
