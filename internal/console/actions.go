package console

import (
	"cmp"
	"crypto/rand"
	"net/url"
	"strconv"
	"strings"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

// Each form carries a random key, and its action is recorded under it. So a form
// acts once however often it is sent, and the next page can say what it did.
const keyField = "key"

// act takes an action, which returns its next page even if it fails. A refusal
// shows the form again, with what was typed and the reason.
func (c *console) act(action, form handler) handler {
	return func(v *visit) (reply, error) {
		key := cmp.Or(v.PostForm.Get(keyField), rand.Text())
		if err := purchase.CheckID(keyField, key); err != nil {
			return reply{}, err
		}
		v.Form.Set(keyField, key)
		v.desk = v.desk.Once(key)
		next, err := action(v)
		if err == nil {
			return next.with("done", key), nil
		}
		switch first, lookupErr := c.Recorded(v.Context(), key); {
		case first != nil && first.Actor == v.caller.Name:
			return next.with("repeated", key), nil
		case lookupErr != nil || problem.CodeOf(err) == "":
			return reply{}, cmp.Or(lookupErr, err)
		}
		v.shownAt, _, _ = strings.Cut(next.location, "?")
		again, formErr := form(v)
		return again.refused(err), formErr
	}
}

// with adds a parameter to a redirect.
func (p reply) with(name, value string) reply {
	if address, err := url.Parse(p.location); err == nil && p.location != "" {
		query := address.Query()
		query.Set(name, value)
		address.RawQuery = query.Encode()
		p.location = address.String()
	}
	return p
}

// An outcome is what came of the form that led to a page.
type outcome struct {
	// Record is nil if the form changed nothing.
	Record   *logRow
	Repeated bool
}

// outcome reads the log, so that no link can make a page claim what did not happen.
func (c *console) outcome(v *visit) (*outcome, error) {
	key := cmp.Or(v.Form.Get("done"), v.Form.Get("repeated"))
	if purchase.CheckID(keyField, key) != nil {
		return nil, nil
	}
	record, err := c.Recorded(v.Context(), key)
	if record == nil {
		return &outcome{}, err
	}
	return &outcome{Record: new(v.logRow(*record)), Repeated: v.Form.Has("repeated")}, nil
}

// field is what was typed into a field, without the spaces around it.
func (v *visit) field(name string) string { return strings.TrimSpace(v.Form.Get(name)) }

func idField[ID ~string](v *visit) (ID, error) { return parseID[ID]("id", v.Form.Get("id")) }

// optionalWhole is nil for an empty field.
func optionalWhole[N ~int64](name, text string) (*N, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, nil
	}
	number, err := strconv.ParseUint(text, 10, 53)
	if err != nil {
		return nil, problem.Invalidf("%s must be a whole number from 0 to %d, in digits alone", name, int64(purchase.MaxWhole))
	}
	return new(N(number)), nil
}
