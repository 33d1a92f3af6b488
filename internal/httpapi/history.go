package httpapi

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/trail"
	"github.com/purchased/purchased/purchase"
)

// historyRoutes read what a user has and how they came by it.
func (a *api) historyRoutes() {
	a.route(http.MethodGet, "/users/:user_id/wallet", access.Service, a.wallet)
	a.route(http.MethodGet, "/users/:user_id/inventory", access.Service,
		userPage(a.Shop.Inventory, func(stack purchase.Stack) purchase.ItemID { return stack.Item }))
	a.route(http.MethodGet, "/users/:user_id/shop", access.Service,
		userPage(a.Shop.Offers, func(offer purchase.Offer) purchase.ItemID { return offer.ID }))
	a.route(http.MethodGet, "/users/:user_id/ledger", access.Service,
		userPage(a.Shop.Ledger, func(entry purchase.Entry) purchase.EntryID { return entry.ID }))
	a.route(http.MethodGet, "/users/:user_id/purchases", access.Service, a.purchases)
	a.route(http.MethodGet, "/purchases/:purchase_id", access.Service, a.purchase)
	a.route(http.MethodGet, "/purchases/:purchase_id/trail", access.Operator, a.trail)
}

func userPage[T any, K comparable](fetch func(context.Context, purchase.UserID, K, int) ([]T, error), keyOf func(T) K, filters ...string) echo.HandlerFunc {
	return func(c echo.Context) error {
		user, err := userID(c)
		if err != nil {
			return err
		}
		return writePage(c, func(ctx context.Context, from K, limit int) ([]T, error) { return fetch(ctx, user, from, limit) }, keyOf, filters...)
	}
}

func (a *api) wallet(c echo.Context) error {
	user, err := userID(c)
	if err != nil {
		return err
	}
	balances, err := a.Shop.Balances(c.Request().Context(), user)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, map[string]any{"balances": balances})
}

func (a *api) purchases(c echo.Context) error {
	const keyFilter = "idempotency_key"
	return userPage(func(ctx context.Context, user purchase.UserID, before purchase.EntryID, limit int) ([]*receipt, error) {
		if !c.QueryParams().Has(keyFilter) {
			found, err := a.Shop.Operations(ctx, user, before, limit, purchase.KindPurchase)
			if err != nil {
				return nil, err
			}
			return a.withRefunds(ctx, found...)
		}
		outcome, _, err := a.Shop.OutcomeOf(ctx, user, purchase.Key(c.QueryParam(keyFilter)))
		if outcome.Operation == nil || outcome.Operation.Kind != purchase.KindPurchase {
			return nil, err
		}
		return a.withRefunds(ctx, outcome.Operation)
	}, func(r *receipt) purchase.EntryID { return r.PurchaseID }, keyFilter)(c)
}

func (a *api) purchase(c echo.Context) error {
	ctx := c.Request().Context()
	found, err := a.Shop.Purchase(ctx, purchaseID(c))
	if err != nil {
		return err
	}
	receipts, err := a.withRefunds(ctx, found)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, receipts[0])
}

func (a *api) withRefunds(ctx context.Context, purchases ...*purchase.Operation) ([]*receipt, error) {
	ids := make([]purchase.EntryID, len(purchases))
	for i, found := range purchases {
		ids[i] = found.ID
	}
	refunds, err := a.Shop.Refunds(ctx, ids...)
	receipts := make([]*receipt, len(purchases))
	for i, found := range purchases {
		receipts[i] = receiptOf(found).withRefunds(refunds[found.ID])
	}
	return receipts, err
}

func (a *api) trail(c echo.Context) error {
	found, err := trail.Read(c.Request().Context(), a.Pool, a.Shop, purchaseID(c))
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, found)
}
