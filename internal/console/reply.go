package console

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"html/template"
	"maps"
	"math/big"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/httpapi"
	"github.com/purchased/purchased/internal/ops"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/internal/status"
)

// A reply is a page, a redirect if it has a location, or a file.
type reply struct {
	status   int
	template string
	location string
	cookie   *http.Cookie
	file     []byte
	fileType string

	Title string
	Data  any
	// Refusal says why the page's form was not accepted, and Unchanged why one may have had no effect.
	Refusal, Unchanged string

	// The server sets the rest.
	Caller   access.Caller
	Form     url.Values
	Problems []status.Problem
	Done     *outcome
}

// refused shows a refusal above the page. A nil error changes nothing.
func (p reply) refused(err error) reply {
	if refusal, is := errors.AsType[*problem.Error](err); is {
		p.status, p.Refusal = httpapi.StatusOf(err), refusal.Detail
	}
	return p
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
	"plain":  plain,
	"remedy": remedy,
	"newKey": rand.Text,
}).ParseFS(files, "templates/*.html"))

// number groups the digits of a whole number of any type and size, or of one that is pointed to.
func number(whole any) (string, error) {
	if _, prints := whole.(fmt.Stringer); !prints {
		whole = reflect.Indirect(reflect.ValueOf(whole)).Interface()
	}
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
	if p.file != nil {
		w.Header().Set("Content-Type", p.fileType)
		_, _ = w.Write(p.file) // the browser has gone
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

// In says whether the page belongs to a part of the menu, which its template's name begins with.
func (p reply) In(parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.HasPrefix(p.template, part) })
}

// MaySettle and MayManage decide which buttons a page shows.
func (p reply) MaySettle() bool { return p.Caller.May(ops.Settlers) }
func (p reply) MayManage() bool { return p.Caller.May(ops.Managers) }

func mapped[T, U any](all []T, convert func(T) U) []U {
	converted := make([]U, len(all))
	for i, one := range all {
		converted[i] = convert(one)
	}
	return converted
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
