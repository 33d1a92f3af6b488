// Package httpapi is the service's HTTP interface, as openapi.yaml describes it.
package httpapi

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/labstack/echo/v4"
	"golang.org/x/sync/singleflight"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/internal/ops"
	"github.com/purchased/purchased/internal/status"
	"github.com/purchased/purchased/internal/telemetry"
	"github.com/purchased/purchased/purchase"
)

// A request that waits longer for the database is better told to come back.
const queryTimeout = 10 * time.Second

// Config is what the API needs.
type Config struct {
	// Pool is shared, and each route gets a bounded part of it.
	Pool *pgxpool.Pool
	// Writes is kept for players' operations.
	Writes    *pgxpool.Pool
	Shop      *purchase.Shop
	Office    *ops.Office
	Telemetry *telemetry.Telemetry
	Status    *status.Monitor
	Logger    *slog.Logger
	OpenAPI   []byte
	// Console serves everything under /console, and signs its users in itself.
	Console http.Handler
	// ProbesOnly leaves out all but health and metrics, for a process without the api role.
	ProbesOnly bool
}

type api struct {
	Config
	echo        *echo.Echo
	readiness   singleflight.Group
	largeBodies chan struct{}
}

// New returns the handler for every route.
func New(config Config) http.Handler {
	a := &api{Config: config, echo: echo.New(), largeBodies: make(chan struct{}, maxLargeBodies)}
	a.echo.HTTPErrorHandler = a.writeProblem
	a.probeRoutes()
	if !config.ProbesOnly {
		a.movementRoutes()
		a.catalogueRoutes()
		a.historyRoutes()
		a.outboxRoutes()
		a.statusRoutes()
		a.eventRoutes()
		a.financeRoutes()
		a.contactRoutes()
		a.campaignRoutes()
		a.staffRoutes()
		if config.Console != nil {
			console := a.limited("console", echo.WrapHandler(config.Console))
			a.echo.Any("/console", console)
			a.echo.Any("/console/*", console)
		}
	}
	return a.echo
}

// route adds a handler whose context ends after queryTimeout.
func (a *api) route(method, path string, allowed access.Roles, handle echo.HandlerFunc) {
	a.unboundedRoute(method, path, allowed, func(c echo.Context) error {
		ctx, cancel := context.WithTimeout(c.Request().Context(), queryTimeout)
		defer cancel()
		c.SetRequest(c.Request().WithContext(ctx))
		return handle(c)
	})
}

// unboundedRoute adds a handler that limits its own time. One for GET serves HEAD
// too, and all of the staff may call it.
func (a *api) unboundedRoute(method, path string, allowed access.Roles, handle echo.HandlerFunc) {
	methods, handle := []string{method}, a.limited(shareOf(method, path), handle)
	if method == http.MethodGet {
		methods = append(methods, http.MethodHead)
		if allowed != nil {
			allowed = slices.Concat(allowed, access.Staff)
		}
	}
	a.echo.Match(methods, path, func(c echo.Context) error {
		started := time.Now()
		c.Request().Pattern = path // names the request's span
		if err := a.serve(c, allowed, handle); err != nil {
			a.writeProblem(err, c)
		}
		a.Telemetry.Served(c.Request().Context(), c.Request().Method, path, c.Response().Status, time.Since(started))
		return nil
	})
}

// shareOf names a route's share of the pool. The routes of one resource of a user
// wait for the same tables, so they share one, and cannot take the pool between them.
func shareOf(method, path string) string {
	if rest, ok := strings.CutPrefix(path, "/users/:user_id/"); ok {
		resource, _, _ := strings.Cut(rest, "/")
		return resource
	}
	return method + " " + path
}

// limited bounds what a route's requests take from the others: connections of
// the shared pool, and memory for bodies.
func (a *api) limited(share string, handle echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		outer := c.Request()
		request := outer.WithContext(database.WithShare(outer.Context(), share))
		defer func() { outer.Pattern = request.Pattern }() // the console's router names the span
		body := &meteredBody{ReadCloser: request.Body, places: a.largeBodies}
		defer body.leave()
		request.Body = body
		c.SetRequest(request)
		if err := handle(c); !body.refused {
			return err
		}
		return errTooManyBodies // the handler would blame the client for a broken body
	}
}

func (a *api) serve(c echo.Context, allowed access.Roles, handle echo.HandlerFunc) (err error) {
	defer func() {
		switch cause := recover(); cause {
		case nil:
		case http.ErrAbortHandler:
			panic(cause) // how a stream that has begun says that it broke
		default:
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if hasRawSlash(c) {
		return echo.ErrNotFound
	}
	if err := a.authorize(c, allowed); err != nil {
		return err
	}
	return handle(c)
}

const callerKey = "caller"

func (a *api) authorize(c echo.Context, allowed access.Roles) (err error) {
	if allowed == nil {
		return nil
	}
	var caller access.Caller
	if scheme, token, _ := strings.Cut(c.Request().Header.Get(echo.HeaderAuthorization), " "); strings.EqualFold(scheme, "Bearer") {
		if caller, err = a.Office.Directory.ByToken(c.Request().Context(), strings.TrimSpace(token)); err != nil {
			return err
		}
	}
	switch caller {
	case access.Caller{}:
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
	case access.TheGame: // desk's default, which spares its requests a map
	default:
		c.Set(callerKey, caller)
	}
	return caller.Require(allowed)
}

// desk takes the actions of the caller of a route that needs a token.
func (a *api) desk(c echo.Context) ops.Desk {
	if caller, isStaff := c.Get(callerKey).(access.Caller); isStaff {
		return a.Office.As(caller)
	}
	return a.Office.As(access.TheGame)
}
