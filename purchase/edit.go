package purchase

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/purchased/purchased/internal/problem"
)

// Field is the JSON name of one of the [Terms].
type Field string

// Fields lists them, in the order of [Terms].
func Fields() (names []Field) {
	for field := range reflect.TypeFor[Terms]().Fields() {
		names = append(names, Field(field.Tag.Get("json")))
	}
	return names
}

var fields = Fields()

// An Edit adds an item, changes its terms or deletes it.
type Edit struct {
	Item  ItemID
	Terms Terms
	// Omitted are the fields that the editor did not mention. With KeepOmitted they
	// stay as they are. Without it they must be at their defaults already, since
	// resetting one by accident could put an item on sale.
	Omitted     []Field
	KeepOmitted bool
	Delete      bool
	IfMatch     *Match
}

// A Match says which versions of an item an edit is meant for: some, any that
// exists, or none because the item is to be new.
type Match struct {
	Versions  []Version
	Any, None bool
}

// Holds reports whether the stored item, which may be nil, is one of those. A nil match always holds.
func (m *Match) Holds(stored *Item) bool {
	return m == nil || stored == nil && m.None || stored != nil && (m.Any || slices.Contains(m.Versions, stored.Version))
}

// A Change is what an edit did. Before is nil for a new item, and After for a deleted one.
type Change struct {
	Item          ItemID
	Before, After *Item
}

// A Difference is one field of a change.
type Difference struct {
	Field Field          `json:"field"`
	From  jsontext.Value `json:"from"`
	To    jsontext.Value `json:"to"`
}

// Differences lists the fields that changed. A missing item counts as one with the default terms.
func (c Change) Differences() []Difference {
	none := &Item{Terms: Terms{}.withDefaults()}
	return differences(cmp.Or(c.Before, none).Terms, cmp.Or(c.After, none).Terms)
}

func differences(before, after Terms) (found []Difference) {
	for i, field := range fields {
		from, to := reflect.ValueOf(&before).Elem().Field(i).Interface(), reflect.ValueOf(&after).Elem().Field(i).Interface()
		if reflect.DeepEqual(from, to) {
			continue // the usual case, which needs no encoding
		}
		if from, to := jsonIf(true, from), jsonIf(true, to); from != to {
			found = append(found, Difference{field, jsontext.Value(from), jsontext.Value(to)})
		}
	}
	return found
}

// apply returns the item as the edit leaves it: nil if it is deleted, and stored
// itself if nothing changes. Stored is nil if there is no such item.
func (e Edit) apply(stored *Item, firstVersion Version) (*Item, error) {
	switch err := CheckID("item_id", e.Item); {
	case err != nil:
		return nil, err
	case !e.IfMatch.Holds(stored):
		return nil, problem.New(problem.VersionChanged, "%q has changed since it was read; read it again", e.Item)
	case e.Delete && stored == nil:
		return nil, unknownItem(e.Item)
	case e.Delete:
		return nil, nil
	case e.Terms.Cost != nil && e.Terms.Currency != nil && !slices.Contains(e.Omitted, "currency") && !slices.Contains(e.Omitted, "cost"):
		return nil, problem.Invalidf("cost stands in place of price and currency; give one or the other")
	}
	item := &Item{ID: e.Item, Terms: e.Terms.withDefaults(), Version: firstVersion}
	if stored == nil || !e.KeepOmitted {
		if err := item.check(); err != nil {
			return nil, err
		}
	}
	if stored != nil {
		kept := e.over(stored)
		if lost := differences(kept, item.Terms); len(lost) > 0 && !e.KeepOmitted {
			return nil, fieldsOmitted(lost)
		}
		if len(differences(stored.Terms, kept)) == 0 {
			return stored, nil
		}
		item.Terms, item.Version, item.fixedCurrency = kept, stored.Version+1, stored.fixedCurrency
		if err := item.check(); err != nil {
			return nil, err
		}
	}
	// A buyer's expected_price names no currency, so it would pass for the new one.
	if item.Currency != nil {
		if item.fixedCurrency = cmp.Or(item.fixedCurrency, *item.Currency); item.fixedCurrency != *item.Currency {
			return nil, problem.New(problem.CurrencyFixed, "currency cannot change: %q is priced in %s; add a second item whose contents name this one",
				e.Item, item.fixedCurrency)
		}
	}
	item.deriveLines()
	return item, nil
}

// over returns the edit's terms, with the stored values of the omitted fields.
// A price that it gives replaces a stored cost, and the other way round.
func (e Edit) over(stored *Item) Terms {
	old := stored.Terms
	if e.Terms.Price != nil && !slices.Contains(e.Omitted, "price") {
		old.Cost = nil
	}
	if e.Terms.Cost != nil && !slices.Contains(e.Omitted, "cost") {
		old.Price = nil
	}
	for i, field := range fields {
		if slices.Contains(e.Omitted, field) {
			reflect.ValueOf(&e.Terms).Elem().Field(i).Set(reflect.ValueOf(&old).Elem().Field(i))
		}
	}
	return e.Terms.withDefaults()
}

func fieldsOmitted(lost []Difference) error {
	names := make([]string, len(lost))
	for i, difference := range lost {
		names[i] = string(difference.Field)
	}
	return problem.New(problem.FieldOmitted, "this leaves out %s, which would be reset; send each as it is or as null, or use PATCH",
		strings.Join(names, ", ")).With(map[string]any{"fields": names})
}
