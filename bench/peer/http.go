package main

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4" //nolint:depguard // a fair peer has the same HTTP stack

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/purchase"
)

const maxBodyBytes = 64 << 10

func newHandler(store *shop, tokens access.Tokens) http.Handler {
	router := echo.New()
	router.GET("/healthz", func(c echo.Context) error { return c.NoContent(http.StatusOK) })
	router.POST("/purchase", func(c echo.Context) error {
		if !tokens.Caller(strings.TrimPrefix(c.Request().Header.Get(echo.HeaderAuthorization), "Bearer ")).May(access.Service) {
			return echo.ErrUnauthorized
		}
		wanted, err := readOrder(c)
		if err != nil {
			return echo.NewHTTPError(http.StatusBadRequest, err.Error())
		}
		result, err := store.buy(c.Request().Context(), wanted)
		switch {
		case errors.Is(err, errNoItem):
			return echo.NewHTTPError(http.StatusNotFound, err.Error())
		case errors.Is(err, errKeyReused):
			return echo.NewHTTPError(http.StatusUnprocessableEntity, err.Error())
		case err != nil:
			return echo.NewHTTPError(http.StatusServiceUnavailable, err.Error())
		case result.replayed:
			c.Response().Header().Set("Idempotent-Replayed", "true")
		}
		if result.refusal != "" {
			return echo.NewHTTPError(http.StatusConflict, result.refusal)
		}
		body, err := json.Marshal(&result.receipt)
		if err != nil {
			return err
		}
		return c.JSONBlob(http.StatusCreated, body)
	})
	return router
}

func readOrder(c echo.Context) (order, error) {
	wanted := order{key: c.Request().Header.Get("Idempotency-Key"), Quantity: 1}
	if wanted.key == "" {
		return wanted, errors.New("an Idempotency-Key is required")
	}
	err := json.UnmarshalRead(http.MaxBytesReader(c.Response().Writer, c.Request().Body, maxBodyBytes), &wanted, json.RejectUnknownMembers(true))
	return wanted, cmp.Or(err, purchase.CheckID("user_id", wanted.User), purchase.CheckID("item_id", wanted.Item),
		purchase.CheckWhole("quantity", wanted.Quantity, 1))
}
