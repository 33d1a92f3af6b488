package console

import (
	"bytes"
	"cmp"
	"fmt"
	"html/template"
	"math/big"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// A reply is a page or, if it has a location, a redirect.
type reply struct {
	status   int
	template string
	location string
	cookie   *http.Cookie

	Title string
	Query string // what the search box holds
	Data  any
}

func show(template, title string, data any) reply {
	return reply{template: template, Title: title, Data: data}
}

func redirect(location string) reply { return reply{location: location} }

// link is the address of a console page, with parameters as pairs of name and value.
func link(page string, pairs ...any) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		query.Set(fmt.Sprint(pairs[i]), fmt.Sprint(pairs[i+1]))
	}
	return (&url.URL{Path: home + page, RawQuery: query.Encode()}).String()
}

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"link":   link,
	"number": number,
	"moment": func(at time.Time) string { return at.UTC().Format(time.DateTime) },
	"span":   span,
}).ParseFS(files, "templates/*.html"))

// number groups the digits of a whole number of any type and size.
func number(whole any) (string, error) {
	parsed, isWhole := new(big.Int).SetString(fmt.Sprint(whole), 10)
	if !isWhole {
		return "", fmt.Errorf("%v is not a whole number", whole)
	}
	return humanize.BigComma(parsed), nil
}

// span writes seconds as a duration, no finer than a reader cares for.
func span(seconds float64) string {
	duration, precision := time.Duration(seconds*float64(time.Second)), time.Millisecond
	if duration >= time.Second {
		precision = time.Second
	}
	return strings.Replace(duration.Round(precision).String(), "m0s", "m", 1)
}

// write sends nothing if it fails.
func (p reply) write(w http.ResponseWriter, r *http.Request) error {
	if p.cookie != nil {
		http.SetCookie(w, p.cookie)
	}
	if p.location != "" {
		http.Redirect(w, r, p.location, http.StatusSeeOther)
		return nil
	}
	var body bytes.Buffer
	if err := templates.ExecuteTemplate(&body, p.template+".html", p); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.status, http.StatusOK))
	_, _ = body.WriteTo(w) // the browser has gone
	return nil
}

// Shows says whether the page is the named one, for the menu.
func (p reply) Shows(template string) bool { return p.template == template }
