package httpapi

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/purchased/purchased/internal/ops"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

// movementRoutes are those that move money or goods, once for each key.
func (a *api) movementRoutes() {
	a.unboundedRoute(http.MethodPost, "/purchase", ops.Players, a.buy)
	a.unboundedRoute(http.MethodPost, "/users/:user_id/operations", ops.Givers, a.exchange)
	a.unboundedRoute(http.MethodPost, "/users/:user_id/credits", ops.Givers, a.credit)
	a.unboundedRoute(http.MethodPost, "/users/:user_id/debits", ops.Settlers, a.debit)
	a.unboundedRoute(http.MethodPost, "/users/:user_id/consumptions", ops.Players, a.consume)
	a.route(http.MethodPost, "/purchases/:purchase_id/refund", ops.Settlers, a.refund)
}

type cartItemBody struct {
	Item            looseID            `json:"item_id"`
	Quantity        *purchase.Quantity `json:"quantity"`
	ExpectedPrice   *purchase.Amount   `json:"expected_price"`
	ExpectedVersion *purchase.Version  `json:"expected_version"`
}

type purchaseBody struct {
	User looseID `json:"user_id"`
	cartItemBody
	Items []cartItemBody `json:"items"`
}

func (a *api) buy(c echo.Context) error {
	var body purchaseBody
	if err := readJSON(c, &body); err != nil {
		return err
	}
	if body.Items == nil {
		body.Items = []cartItemBody{body.cartItemBody}
	} else if body.cartItemBody != (cartItemBody{}) {
		return problem.Invalidf("with items, each element has its own item_id, quantity, expected_price and expected_version")
	}
	cart := make(purchase.Buy, len(body.Items))
	for i, wanted := range body.Items {
		cart[i] = purchase.CartItem{
			Item: purchase.ItemID(wanted.Item), Quantity: valueOr(wanted.Quantity, 1),
			ExpectedPrice: wanted.ExpectedPrice, ExpectedVersion: wanted.ExpectedVersion,
		}
	}
	return a.submit(c, purchase.Request{User: purchase.UserID(body.User), Command: cart})
}

func (a *api) exchange(c echo.Context) error {
	var body struct {
		Take   purchase.Goods `json:"take"`
		Give   purchase.Goods `json:"give"`
		Reason string         `json:"reason"`
	}
	user, err := userID(c)
	if err := cmp.Or(err, readJSON(c, &body)); err != nil {
		return err
	}
	return a.submit(c, purchase.Request{User: user, Command: purchase.Exchange(body)})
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
		Reason   string          `json:"reason"`
		GiveBack *purchase.Goods `json:"give_back"`
		TakeBack *purchase.Goods `json:"take_back"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	request, err := a.Shop.RefundRequest(c.Request().Context(), purchaseID(c), purchase.Refund{Reason: body.Reason, GiveBack: body.GiveBack, TakeBack: body.TakeBack})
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
	outcome, err := a.desk(c).Submit(c.Request().Context(), request)
	if err != nil {
		return err
	}
	if outcome.Replayed {
		c.Response().Header().Set("Idempotent-Replayed", "true")
	}
	if outcome.Refusal != nil {
		return outcome.Refusal
	}
	return writeJSON(c, http.StatusCreated, answerOf(outcome.Operation))
}

var unescapeKey = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// idempotencyKey reads the header bare, or quoted as a structured field's string.
func idempotencyKey(header http.Header) (purchase.Key, error) {
	if len(header.Values("Idempotency-Key")) > 1 {
		return "", problem.Invalidf("send one Idempotency-Key header, not several")
	}
	return UnquoteKey(header.Get("Idempotency-Key")), nil
}

// UnquoteKey returns the key that a header's value stands for.
func UnquoteKey(key string) purchase.Key {
	if len(key) >= 2 && key[0] == '"' && key[len(key)-1] == '"' {
		key = unescapeKey.Replace(key[1 : len(key)-1])
	}
	return purchase.Key(key)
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
