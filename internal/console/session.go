package console

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	cookieName = "purchased_console"
	// One shift on call.
	sessionLifetime = 12 * time.Hour
)

// sessions holds the operator tokens. A session is its expiry, signed with the
// token that opened it. So nothing is stored, any instance can check it, and it
// ends when that token leaves the configuration.
type sessions struct{ tokens []string }

func newSessions(tokens []string) (s sessions) {
	for _, token := range tokens {
		s.tokens = append(s.tokens, strings.TrimSpace(token))
	}
	return s
}

func signSession(token string, expiry int64) string {
	text := strconv.FormatInt(expiry, 10)
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("purchased console session until " + text))
	return text + "." + hex.EncodeToString(mac.Sum(nil))
}

// open signs with whatever was typed: only an operator token gives a valid session.
func (s sessions) open(token string, now time.Time) (session string, valid bool) {
	session = signSession(strings.TrimSpace(token), now.Add(sessionLifetime).Unix())
	return session, s.valid(session, now)
}

func (s sessions) valid(session string, now time.Time) bool {
	text, _, _ := strings.Cut(session, ".")
	expiry, err := strconv.ParseInt(text, 10, 64)
	return err == nil && now.Unix() < expiry && slices.ContainsFunc(s.tokens, func(token string) bool {
		return hmac.Equal([]byte(session), []byte(signSession(token, expiry)))
	})
}

func sessionCookie(r *http.Request, session string, maxAgeSeconds int) *http.Cookie {
	return &http.Cookie{
		Name: cookieName, Value: session, Path: home, MaxAge: maxAgeSeconds, HttpOnly: true,
		// Lax lets a link in a ticket open its page. No GET changes anything.
		SameSite: http.SameSiteLaxMode,
		// TLS ends at a proxy, so the browser's own word is the one that always arrives.
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	}
}

func (c *console) signedIn(handle handler) handler {
	return func(r *http.Request) (reply, error) {
		if cookie, err := r.Cookie(cookieName); err == nil && c.sessions.valid(cookie.Value, time.Now()) {
			return handle(r)
		}
		if r.Method != http.MethodGet {
			return redirect(link("/sign-in")), nil
		}
		return redirect(link("/sign-in", "next", r.URL.RequestURI())), nil
	}
}

type signInPage struct {
	Next    string
	Refused bool
}

func signInForm(r *http.Request) (reply, error) {
	return show("sign-in", "Sign in", signInPage{Next: r.Form.Get("next")}), nil
}

func (c *console) signIn(r *http.Request) (reply, error) {
	next := r.PostForm.Get("next")
	session, valid := c.sessions.open(r.PostForm.Get("token"), time.Now())
	if !valid {
		return reply{status: http.StatusForbidden, template: "sign-in", Title: "Sign in", Data: signInPage{Next: next, Refused: true}}, nil
	}
	return reply{location: withinConsole(next), cookie: sessionCookie(r, session, int(sessionLifetime.Seconds()))}, nil
}

func signOut(r *http.Request) (reply, error) {
	return reply{location: link("/sign-in"), cookie: sessionCookie(r, "", -1)}, nil
}

// withinConsole keeps a crafted link from sending an operator elsewhere after signing in.
func withinConsole(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(path.Clean(parsed.Path), home+"/") {
		return home
	}
	return (&url.URL{Path: path.Clean(parsed.Path), RawQuery: parsed.RawQuery}).String()
}
