package console

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/purchased/purchased/internal/access"
)

const (
	cookieName      = "purchased_console"
	overviewPattern = "GET /console"
	// The overview stays open for this long after the database last confirmed a session.
	outageGrace = time.Hour
)

func sessionCookie(v *visit, session access.Session, maxAgeSeconds int) *http.Cookie {
	return &http.Cookie{
		Name: cookieName, Value: string(session), Path: home, MaxAge: maxAgeSeconds, HttpOnly: true,
		// Lax lets a link in a ticket open its page. No GET changes anything.
		SameSite: http.SameSiteLaxMode,
		// TLS ends at a proxy, so the browser's own word is the one that always arrives.
		Secure: strings.HasPrefix(v.Header.Get("Origin"), "https://"),
	}
}

// identify leaves the caller a stranger if the session has ended. The overview
// matters most when the database is away, and shows nothing of any player, so
// then a session that was good a moment ago is enough for it.
func (c *console) identify(v *visit) (err error) {
	if v.session == "" {
		return nil
	}
	ctx := v.Context()
	last, hasGrace := c.recent.caller(v.session)
	if hasGrace = hasGrace && v.Pattern == overviewPattern; hasGrace {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, overviewQueryTimeout)
		defer cancel()
	}
	switch v.caller, err = c.Directory.BySession(ctx, v.session); {
	case err == nil:
		c.recent.note(v.session, v.caller)
	case hasGrace:
		v.caller, v.unchecked, err = last, true, nil
	}
	return err
}

// recentSessions are those that this instance has lately seen confirmed.
type recentSessions struct {
	mu   sync.Mutex
	seen map[access.Session]sighting
}

type sighting struct {
	caller access.Caller
	at     time.Time
}

func (r *recentSessions) caller(session access.Session) (access.Caller, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seen[session].caller, time.Since(r.seen[session].at) < outageGrace
}

func (r *recentSessions) note(session access.Session, caller access.Caller) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen[session] = sighting{caller, time.Now()}
	maps.DeleteFunc(r.seen, func(_ access.Session, s sighting) bool {
		return s.caller == access.Caller{} || time.Since(s.at) >= outageGrace
	})
}

// toSignIn leads back to the page that was asked for or, after a form, to the one that held it.
func toSignIn(v *visit) reply {
	if v.Method == http.MethodPost {
		return redirect(link("/sign-in", "next", withinConsole(v.Referer()), "unsent", "1"))
	}
	return redirect(link("/sign-in", "next", v.URL.RequestURI()))
}

func signInForm(*visit) (reply, error) { return show("sign-in", "Sign in", nil), nil }

func (c *console) signIn(v *visit) (reply, error) {
	token := strings.TrimSpace(v.PostForm.Get("token"))
	session, err := c.Directory.OpenSession(v.Context(), token)
	if err != nil {
		// Whoever has a good token learns from the banner why no session can be stored.
		v.caller, _ = c.Directory.ByToken(v.Context(), token)
		return reply{status: http.StatusServiceUnavailable, template: "sign-in", Title: "Sign in", Refusal: "signing in needs a database that can be written to"}, nil
	}
	if session == "" {
		return reply{status: http.StatusForbidden, template: "sign-in", Title: "Sign in", Refusal: "that is neither a staff token nor the operator token"}, nil
	}
	return reply{location: withinConsole(v.PostForm.Get("next")), cookie: sessionCookie(v, session, int(access.SessionLifetime.Seconds()))}, nil
}

// signOut keeps the cookie if the session cannot be ended, so that it can be tried again.
func (c *console) signOut(v *visit) (reply, error) {
	c.recent.note(v.session, access.Caller{})
	return reply{location: link("/sign-in"), cookie: sessionCookie(v, "", -1)}, c.Directory.EndSession(v.Context(), v.session)
}

// withinConsole keeps a crafted link from sending staff elsewhere after signing in.
func withinConsole(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(path.Clean(parsed.Path), home+"/") {
		return home
	}
	return (&url.URL{Path: path.Clean(parsed.Path), RawQuery: withoutOutcome(parsed.Query()).Encode()}).String()
}

// withoutOutcome drops the notice of a form, which belongs to one page.
func withoutOutcome(query url.Values) url.Values {
	query.Del("done")
	query.Del("repeated")
	return query
}
