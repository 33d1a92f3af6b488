package httpapi

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

// movementRoutes are those that move money or goods, once for each key.
func (a *api) movementRoutes() {
	a.unboundedRoute(http.MethodPost, "/purchase", access.Service, a.buy)
	a.unboundedRoute(http.MethodPost, "/users/:user_id/credits", access.Service, a.credit)
	a.unboundedRoute(http.MethodPost, "/users/:user_id/debits", access.Operator, a.debit)
	a.unboundedRoute(http.MethodPost, "/users/:user_id/consumptions", access.Service, a.consume)
	a.route(http.MethodPost, "/purchases/:purchase_id/refund", access.Operator, a.refund)
}

// A receipt is a purchase or, with its own id, a refund. Its figures are not negative.
type receipt struct {
	RefundID   purchase.EntryID  `json:"refund_id,omitzero"`
	PurchaseID purchase.EntryID  `json:"purchase_id"`
	User       purchase.UserID   `json:"user_id"`
	Item       purchase.ItemID   `json:"item_id"`
	Quantity   purchase.Quantity `json:"quantity"`
	Currency   purchase.Currency `json:"currency"`
	Total      purchase.Amount   `json:"total"`
	Balance    purchase.Amount   `json:"balance"`
	Reason     string            `json:"reason,omitzero"`
	CreatedAt  time.Time         `json:"created_at"`
	Refund     *receipt          `json:"refund,omitzero"` // in histories only: a replay never changes
}

func receiptOf(entry purchase.Entry) *receipt {
	trade := entry.Trade()
	r := &receipt{
		PurchaseID: trade.PurchaseID, User: trade.User, Item: trade.Item, Quantity: trade.Quantity, Currency: trade.Currency,
		Total: trade.Total, Balance: entry.Balance, Reason: entry.Reason, CreatedAt: entry.CreatedAt,
	}
	if entry.Kind == purchase.KindRefund {
		r.RefundID = entry.ID
	}
	return r
}

type purchaseBody struct {
	User          looseID            `json:"user_id"`
	Item          looseID            `json:"item_id"`
	Quantity      *purchase.Quantity `json:"quantity"`
	ExpectedPrice *purchase.Amount   `json:"expected_price"`
}

func (a *api) buy(c echo.Context) error {
	var body purchaseBody
	if err := readJSON(c, &body); err != nil {
		return err
	}
	buy := purchase.Buy{Item: purchase.ItemID(body.Item), Quantity: valueOr(body.Quantity, 1), ExpectedPrice: body.ExpectedPrice}
	return a.submit(c, purchase.Request{User: purchase.UserID(body.User), Command: buy})
}

func (a *api) credit(c echo.Context) error {
	return a.adjust(c, func(change purchase.Credit) purchase.Command { return change })
}

func (a *api) debit(c echo.Context) error {
	return a.adjust(c, func(change purchase.Credit) purchase.Command { return purchase.Debit(change) })
}

func (a *api) adjust(c echo.Context, command func(purchase.Credit) purchase.Command) error {
	var body struct {
		Amount   purchase.Amount    `json:"amount"`
		Currency *purchase.Currency `json:"currency"`
		Reason   string             `json:"reason"`
	}
	user, err := userID(c)
	if err := cmp.Or(err, readJSON(c, &body)); err != nil {
		return err
	}
	change := purchase.Credit{Currency: valueOr(body.Currency, purchase.DefaultCurrency), Amount: body.Amount, Reason: body.Reason}
	return a.submit(c, purchase.Request{User: user, Command: command(change)})
}

func (a *api) consume(c echo.Context) error {
	var body struct {
		Item     looseID            `json:"item_id"`
		Quantity *purchase.Quantity `json:"quantity"`
	}
	user, err := userID(c)
	if err := cmp.Or(err, readJSON(c, &body)); err != nil {
		return err
	}
	return a.submit(c, purchase.Request{User: user, Command: purchase.Consume{Item: purchase.ItemID(body.Item), Quantity: valueOr(body.Quantity, 1)}})
}

func (a *api) refund(c echo.Context) error {
	var body struct {
		Reason string `json:"reason"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	request, err := a.Shop.RefundRequest(c.Request().Context(), purchaseID(c), body.Reason)
	if err != nil {
		return err
	}
	return a.submit(c, request)
}

func (a *api) submit(c echo.Context, request purchase.Request) (err error) {
	if request.Key, err = idempotencyKey(c.Request().Header); err != nil {
		return err
	}
	request.TraceParent = traceParent(c.Request())
	outcome, err := a.Shop.Submit(c.Request().Context(), request)
	if err != nil {
		return err
	}
	if outcome.Replayed {
		c.Response().Header().Set("Idempotent-Replayed", "true")
	}
	switch {
	case outcome.Refusal != nil:
		return outcome.Refusal
	case outcome.Entry.IsTrade():
		return writeJSON(c, http.StatusCreated, receiptOf(outcome.Entry))
	default:
		return writeJSON(c, http.StatusCreated, &outcome.Entry)
	}
}

var unescapeKey = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// idempotencyKey reads the header bare, or quoted as a structured field's string.
func idempotencyKey(header http.Header) (purchase.Key, error) {
	if len(header.Values("Idempotency-Key")) > 1 {
		return "", problem.Invalidf("send one Idempotency-Key header, not several")
	}
	key := header.Get("Idempotency-Key")
	if len(key) >= 2 && key[0] == '"' && key[len(key)-1] == '"' {
		key = unescapeKey.Replace(key[1 : len(key)-1])
	}
	return purchase.Key(key), nil
}

// traceParent names the request's span or, when tracing is off, the caller's.
func traceParent(r *http.Request) string {
	ctx := r.Context()
	if !trace.SpanContextFromContext(ctx).IsValid() {
		if len(r.Header["Traceparent"]) == 0 {
			return ""
		}
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(r.Header))
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"]
}
