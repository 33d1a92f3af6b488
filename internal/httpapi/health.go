package httpapi

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
)

// statusRoutes answers 200 whatever the status: the request itself has not failed.
func (a *api) statusRoutes() {
	a.route(http.MethodGet, "/status", access.Operator, func(c echo.Context) error {
		return writeJSON(c, http.StatusOK, a.Status.Current())
	})
}
