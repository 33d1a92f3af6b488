// Package console is the operator's web pages, under /console. They are
// rendered on the server, and all but their live updates work without scripts.
//
// Ids travel in queries, never in paths: browsers rewrite a segment such as
// "..", which is a valid id.
package console

import (
	"context"
	"embed"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/httpapi"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

//go:embed templates static
var files embed.FS

const (
	home           = "/console"
	requestTimeout = 10 * time.Second
	maxFormBytes   = 16 << 10
)

var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"X-Frame-Options":              "DENY",
}

// Config is what the console needs.
type Config struct {
	Pool           *pgxpool.Pool
	Shop           *purchase.Shop
	Campaigns      *campaign.Store
	Monitor        *Monitor
	OperatorTokens []string
	Logger         *slog.Logger
}

type console struct {
	Config
	sessions sessions
}

// A handler answers a request whose form has been parsed.
type handler func(*http.Request) (reply, error)

// New returns the handler for /console and everything under it.
func New(config Config) http.Handler {
	c := &console{Config: config, sessions: newSessions(config.OperatorTokens)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /console/static/{name}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "static/"+r.PathValue("name"))
	})
	mux.Handle("GET /console/sign-in", c.serve(signInForm))
	mux.Handle("POST /console/sign-in", c.serve(c.signIn))
	mux.Handle("POST /console/sign-out", c.serve(signOut))
	for pattern, handle := range map[string]handler{
		"GET /console":                   c.overview,
		"GET /console/{$}":               c.overview,
		"GET /console/sales":             c.sales,
		"GET /console/search":            c.search,
		"GET /console/user":              c.user,
		"GET /console/purchase":          c.purchase,
		"GET /console/dead":              c.deadLetters,
		"GET /console/dead/{action}":     c.confirmLetterAction,
		"POST /console/dead/{action}":    c.actOnLetters,
		"GET /console/campaigns":         c.campaigns,
		"GET /console/campaigns/cancel":  c.confirmCancel,
		"POST /console/campaigns/cancel": steerCampaign(c.Campaigns.Cancel),
		"POST /console/campaigns/pause":  steerCampaign(c.Campaigns.Pause),
		"POST /console/campaigns/resume": steerCampaign(c.Campaigns.Resume),
		"/console/":                      func(*http.Request) (reply, error) { return reply{}, errNoSuchPage },
	} {
		mux.Handle(pattern, c.serve(c.signedIn(handle)))
	}
	protected := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		protected.ServeHTTP(w, r)
	})
}

var errNoSuchPage = problem.New(problem.NotFound, "the console has no such page")

func (c *console) serve(handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		r = r.WithContext(ctx)
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)

		var answer reply
		err := r.ParseForm()
		if err != nil {
			err = problem.Invalidf("the form cannot be read: %v", err)
		} else {
			answer, err = handle(r)
		}
		if err != nil {
			answer = c.failure(r, err)
		}
		if err := answer.write(w, r); err != nil {
			c.logFailure(r, err)
			http.Error(w, "The page could not be drawn; the service's log has the cause.", http.StatusInternalServerError)
		}
	})
}

// failure is the one place where an error becomes a page.
func (c *console) failure(r *http.Request, err error) reply {
	status, detail := httpapi.StatusOf(err), "the service failed; its log has the cause"
	refusal, refused := errors.AsType[*problem.Error](err)
	switch {
	case refused:
		detail = refusal.Detail
	case errors.Is(err, txretry.ErrCommitUnknown):
		detail = "the action may or may not have taken effect; look before you repeat it"
	case status == http.StatusServiceUnavailable:
		detail = "the database did not answer in time; try again"
	}
	if !refused && !errors.Is(err, context.Canceled) {
		c.logFailure(r, err)
	}
	return reply{status: status, template: "failure", Title: http.StatusText(status), Data: detail}
}

func (c *console) logFailure(r *http.Request, err error) {
	c.Logger.ErrorContext(r.Context(), "a request failed", "code", "internal_error", "route", r.Pattern, "error", err)
}
