package httpapi

import (
	"cmp"
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/purchase"
)

func (a *api) financeRoutes() {
	a.route(http.MethodGet, "/sales", access.Operator, a.sales)
}

func (a *api) sales(c echo.Context) error {
	filter, err := salesFilter(c)
	if err != nil {
		return err
	}
	sales, err := metrics.ReadSales(c.Request().Context(), a.Pool, filter)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, sales)
}

func salesFilter(c echo.Context) (metrics.SalesFilter, error) {
	parameters, err := query(c, "from", "to", "item_id")
	if err != nil {
		return metrics.SalesFilter{}, err
	}
	from, fromErr := day(parameters, "from")
	to, toErr := day(parameters, "to")
	filter := metrics.SalesFilter{From: from, To: to, Item: purchase.ItemID(parameters.Get("item_id"))}
	if filter.Item != "" {
		err = purchase.CheckID("item_id", filter.Item)
	}
	if !to.IsZero() && to.Before(from) {
		err = purchase.Invalid("to is before from")
	}
	return filter, cmp.Or(fromErr, toErr, err)
}

func day(parameters url.Values, name string) (time.Time, error) {
	text := parameters.Get(name)
	parsed, err := time.Parse(time.DateOnly, text)
	if text != "" && err != nil {
		return parsed, purchase.Invalid("%s must be a UTC day, such as 2027-01-31", name)
	}
	return parsed, nil
}
