package problem

// Codes of operations and the catalogue.
var (
	KeyRequired       = define("idempotency_key_required", Invalid)
	KeyReused         = define("idempotency_key_reused", Unprocessable)
	ItemNotFound      = define("item_not_found", Missing)
	PurchaseNotFound  = define("purchase_not_found", Missing)
	InsufficientFunds = define("insufficient_funds", Conflict)
	InsufficientItems = define("insufficient_items", Conflict)
	SoldOut           = define("sold_out", Conflict)
	LimitReached      = define("limit_reached", Conflict)
	PriceChanged      = define("price_changed", Conflict)
	NotOnSale         = define("not_on_sale", Conflict)
	BalanceLimit      = define("balance_limit", Conflict)
	InventoryLimit    = define("inventory_limit", Conflict)
	AlreadyRefunded   = define("already_refunded", Conflict)
	GoodsConsumed     = define("goods_consumed", Conflict)
	StockBelowSold    = define("stock_below_sold", Conflict)
)
