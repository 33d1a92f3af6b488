// Package console is the staff's web pages, under /console. They are rendered on
// the server, and all but their live updates work without scripts. What a page
// changes, it changes through package ops.
//
// Ids travel in queries, never in paths: browsers rewrite a segment such as
// "..", which is a valid id.
package console

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"time"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/httpapi"
	"github.com/purchased/purchased/internal/ops"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/internal/status"
	"github.com/purchased/purchased/txretry"
)

//go:embed templates static
var files embed.FS

const (
	home         = "/console"
	pageTimeout  = 10 * time.Second
	maxFormBytes = 64 << 10
	// Below the server's limit for an answer.
	actionTimeout = 25 * time.Second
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
	*ops.Office
	Monitor *Monitor
	Status  *status.Monitor
	// Manual holds the directory docs.
	Manual fs.FS
	Logger *slog.Logger
}

type console struct {
	Config
	recent recentSessions
}

// A visit is a request whose form has been parsed, and who made it.
type visit struct {
	*http.Request
	session access.Session
	caller  access.Caller
	// unchecked says that the database could not confirm the session.
	unchecked bool
	desk      ops.Desk
	items     itemNames
	// shownAt is the path of the page that a refused action shows, for the links in it.
	shownAt string
}

type handler func(*visit) (reply, error)

type route struct {
	allowed access.Roles
	handle  handler
}

func (c *console) routes() map[string]route {
	return map[string]route{
		"GET /console/sign-in":   {access.Anyone, signInForm},
		"POST /console/sign-in":  {access.Anyone, c.signIn},
		"POST /console/sign-out": {access.Anyone, c.signOut},

		overviewPattern:              {access.Staff, c.overview},
		"GET /console/{$}":           {access.Staff, func(*visit) (reply, error) { return redirect(home), nil }},
		"GET /console/sales":         {access.Staff, c.sales},
		"GET /console/search":        {access.Staff, c.search},
		"GET /console/user":          {access.Staff, c.user},
		"GET /console/purchase":      {access.Staff, c.purchase},
		"GET /console/catalogue":     {access.Staff, c.catalogue},
		"GET /console/item":          {access.Staff, c.item},
		"GET /console/campaigns":     {access.Staff, c.campaigns},
		"GET /console/campaign":      {access.Staff, c.campaign},
		"GET /console/dead":          {access.Staff, c.deadLetters},
		"GET /console/log":           {access.Staff, c.log},
		"GET /console/manual/{page}": {access.Staff, c.manual},
		"/console/":                  {access.Staff, func(*visit) (reply, error) { return reply{}, errNoSuchPage }},

		"GET /console/user/adjust":      {ops.Settlers, c.adjustForm},
		"POST /console/user/adjust":     {ops.Settlers, c.act(c.adjust, c.adjustForm)},
		"GET /console/purchase/refund":  {ops.Settlers, c.refundForm},
		"POST /console/purchase/refund": {ops.Settlers, c.act(c.refund, c.refundForm)},

		"GET /console/item/edit":         {ops.Managers, c.itemForm},
		"POST /console/item/edit":        {ops.Managers, c.act(saveItem, c.itemForm)},
		"GET /console/item/delete":       {ops.Managers, c.confirmDeleteItem},
		"POST /console/item/delete":      {ops.Managers, c.act(deleteItem, c.confirmDeleteItem)},
		"GET /console/campaigns/cancel":  {ops.Managers, c.confirmCancel},
		"POST /console/campaigns/cancel": {ops.Managers, c.act(steer(ops.Campaigns.Cancel), c.campaign)},
		"POST /console/campaigns/pause":  {ops.Managers, c.act(steer(ops.Campaigns.Pause), c.campaign)},
		"POST /console/campaigns/resume": {ops.Managers, c.act(steer(ops.Campaigns.Resume), c.campaign)},
		"POST /console/campaigns/retry":  {ops.Managers, c.act(steer(ops.Campaigns.Retry), c.campaign)},
		"GET /console/dead/{action}":     {ops.Managers, c.confirmLetterAction},
		"POST /console/dead/{action}":    {ops.Managers, c.act(actOnLetters, c.deadLetters)},
		"GET /console/staff":             {ops.Managers, staff},
		"POST /console/staff/add":        {ops.Managers, c.act(c.addMember, staff)},
		"POST /console/staff/role":       {ops.Managers, c.act(setRole, staff)},
		"GET /console/staff/remove":      {ops.Managers, confirmRemoveMember},
		"POST /console/staff/remove":     {ops.Managers, c.act(removeMember, staff)},
	}
}

// New returns the handler for /console and everything under it.
func New(config Config) http.Handler {
	c := &console{Config: config, recent: recentSessions{seen: map[access.Session]sighting{}}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /console/static/{name}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "static/"+r.PathValue("name"))
	})
	for pattern, route := range c.routes() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { c.serve(w, r, route) })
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

func (c *console) serve(w http.ResponseWriter, r *http.Request, route route) {
	ctx, timeout := r.Context(), pageTimeout
	if r.Method == http.MethodPost {
		// A browser drops its request at a second click, which must not undo the first.
		ctx, timeout = context.WithoutCancel(ctx), actionTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	v := &visit{Request: r.WithContext(ctx), items: itemNames{}}
	v.Body = http.MaxBytesReader(w, v.Body, maxFormBytes)

	answer, err := c.answer(v, route)
	if err != nil {
		answer = c.failure(v, err)
	}
	if answer.Caller, answer.Form = v.caller, v.Form; v.caller.May(access.Staff) {
		answer.Problems = c.Status.Current().Problems
	}
	if err := answer.write(w, r); err != nil {
		c.logFailure(v, err)
		http.Error(w, "The page could not be drawn; the service's log has the cause.", http.StatusInternalServerError)
	}
}

func (c *console) answer(v *visit, route route) (answer reply, err error) {
	if err := v.ParseForm(); err != nil {
		return answer, problem.Invalidf("the form cannot be read: %v", err)
	}
	if cookie, err := v.Cookie(cookieName); err == nil {
		v.session = access.Session(cookie.Value)
	}
	if route.allowed == nil {
		return route.handle(v)
	}
	if err := c.identify(v); err != nil || v.caller == (access.Caller{}) {
		return toSignIn(v), err
	}
	if err := v.caller.Require(route.allowed); err != nil {
		return answer, err
	}
	v.desk = c.As(v.caller)
	if answer, err = route.handle(v); err != nil || answer.template == "" {
		return answer, err
	}
	if answer.Done, err = c.outcome(v); err != nil {
		return answer, err
	}
	return answer, v.items.fill(v.Context(), c.Shop)
}

// explain words an error for a page. It logs one that is not a refusal.
func (c *console) explain(v *visit, err error) string {
	if refusal, refused := errors.AsType[*problem.Error](err); refused {
		return refusal.Detail
	}
	if !errors.Is(err, context.Canceled) {
		c.logFailure(v, err)
	}
	switch unavailable := httpapi.StatusOf(err) == http.StatusServiceUnavailable; {
	case errors.Is(err, txretry.ErrCommitUnknown), unavailable && v.Method == http.MethodPost && v.caller.May(access.Staff):
		return "the database did not confirm the action; reload this page to send the form again, which is safe, as it acts only once"
	case unavailable:
		return "the database did not answer in time, or cannot be written to; try again"
	default:
		return "the service failed; its log has the cause"
	}
}

// failure is the one place where an error becomes a page.
func (c *console) failure(v *visit, err error) reply {
	code := httpapi.StatusOf(err)
	return reply{status: code, template: "failure", Title: http.StatusText(code), Data: c.explain(v, err)}
}

func (c *console) logFailure(v *visit, err error) {
	c.Logger.ErrorContext(v.Context(), "a request failed", "code", "internal_error", "route", v.Pattern, "error", err)
}
