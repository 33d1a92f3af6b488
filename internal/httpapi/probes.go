package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/purchase"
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

// ready says whether the instance can write. It asks the database only:
// purchases go on while the broker is away.
func (a *api) ready(c echo.Context) error {
	// Anyone may ask, so those who ask together share one of the writers' connections.
	_, err, _ := a.readiness.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), readyTimeout)
		defer cancel()
		if err := database.Writable(ctx, a.Writes); err != nil {
			return nil, err
		}
		return nil, purchase.AwaitStandby(ctx, a.Writes)
	})
	if err != nil {
		return err
	}
	return healthy(c)
}
