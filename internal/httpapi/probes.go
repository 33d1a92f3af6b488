package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
)

// Shorter than an orchestrator's own patience, so that it gets an answer.
const readyTimeout = 2 * time.Second

func (a *api) probeRoutes() {
	a.route(http.MethodGet, "/healthz", access.Anyone, healthy)
	a.route(http.MethodGet, "/readyz", access.Anyone, a.ready)
	a.route(http.MethodGet, "/metrics", access.Anyone, echo.WrapHandler(a.Telemetry.Handler()))
	a.route(http.MethodGet, "/openapi.yaml", access.Anyone, func(c echo.Context) error {
		return c.Blob(http.StatusOK, "application/yaml", a.OpenAPI)
	})
}

func healthy(c echo.Context) error {
	return writeJSON(c, http.StatusOK, map[string]string{"status": "ok"})
}

// ready asks the database only: purchases go on while the broker is away.
func (a *api) ready(c echo.Context) error {
	ctx, cancel := context.WithTimeout(c.Request().Context(), readyTimeout)
	defer cancel()
	if err := a.Pool.Ping(ctx); err != nil {
		return err
	}
	return healthy(c)
}
