package httpapi

import (
	"cmp"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

func (a *api) catalogueRoutes() {
	a.route(http.MethodPut, "/items/:item_id", access.Operator, a.putItem)
	a.route(http.MethodGet, "/items/:item_id", access.Service, a.getItem)
	a.route(http.MethodGet, "/items", access.Service, func(c echo.Context) error {
		return writePage(c, a.Shop.Items, func(listing purchase.Listing) purchase.ItemID { return listing.ID })
	})
}

func (a *api) putItem(c echo.Context) error {
	var body struct {
		Name         string             `json:"name"`
		Price        *purchase.Amount   `json:"price"`
		Currency     *purchase.Currency `json:"currency"`
		Stock        *purchase.Quantity `json:"stock"`
		PerUserLimit *purchase.Quantity `json:"per_user_limit"`
		SaleStartsAt *time.Time         `json:"sale_starts_at"`
		SaleEndsAt   *time.Time         `json:"sale_ends_at"`
		Active       *bool              `json:"active"`
	}
	id, err := pathID[purchase.ItemID](c, "item_id")
	if err := cmp.Or(err, readJSON(c, &body)); err != nil {
		return err
	}
	if body.Price == nil {
		return problem.Invalidf("price is required; send 0 for a free item")
	}
	listing, err := a.Shop.PutItem(c.Request().Context(), purchase.Item{
		ID: id, Name: body.Name, Price: *body.Price, Currency: valueOr(body.Currency, purchase.DefaultCurrency),
		Stock: body.Stock, PerUserLimit: body.PerUserLimit,
		SaleStartsAt: body.SaleStartsAt, SaleEndsAt: body.SaleEndsAt, Active: valueOr(body.Active, true),
	})
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, listing)
}

func (a *api) getItem(c echo.Context) error {
	id, err := pathID[purchase.ItemID](c, "item_id")
	if err != nil {
		return err
	}
	listing, err := a.Shop.Item(c.Request().Context(), id)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, listing)
}
