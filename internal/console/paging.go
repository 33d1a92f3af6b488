package console

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

const pageSize = 20

// A list is one page of rows, with the addresses of its first and next pages
// where those are other pages.
type list[T any] struct {
	Rows        []T
	First, Next string
}

// readList pages by key, so that a late page costs what the first does. The key
// to continue from is the query parameter called name.
func readList[T, K any](v *visit, name string, parse func(name, text string) (K, error),
	fetch func(from K, limit int) ([]T, error), keyOf func(T) K,
) (page list[T], err error) {
	var from K
	query := withoutOutcome(v.URL.Query())
	address := func() string { return cmp.Or(v.shownAt, v.URL.Path) + "?" + query.Encode() + "#" + name }
	if text := query.Get(name); text != "" {
		if from, err = parse(name, text); err != nil {
			return page, err
		}
		query.Del(name)
		page.First = address()
	}
	if page.Rows, err = fetch(from, pageSize+1); len(page.Rows) > pageSize {
		page.Rows = page.Rows[:pageSize]
		query.Set(name, fmt.Sprint(keyOf(page.Rows[pageSize-1])))
		page.Next = address()
	}
	return page, err
}

func parseID[ID ~string](name, text string) (ID, error) {
	return ID(text), purchase.CheckID(name, text)
}

func parseEntryID(name, text string) (purchase.EntryID, error) {
	id, isID := purchase.ParseEntryID(text)
	if !isID {
		return id, problem.Invalidf("%s must be a UUID in lower case", name)
	}
	return id, nil
}

func parseSerial[N ~int64](name, text string) (N, error) {
	serial, err := strconv.ParseInt(text, 10, 64)
	if err != nil || serial < 1 {
		return 0, problem.Invalidf("%s must be a whole number above 0", name)
	}
	return N(serial), nil
}

const oneDay = 24 * time.Hour

// dayRange reads the fields from and to. An empty one is the zero time.
func dayRange(v *visit) (from, to time.Time, err error) {
	for name, day := range map[string]*time.Time{"from": &from, "to": &to} {
		if text := v.field(name); text != "" {
			if *day, err = time.Parse(time.DateOnly, text); err != nil || day.Unix() < 0 {
				return from, to, problem.Invalidf("%q must be a day from 1970 on, such as 2027-01-31", name)
			}
		}
	}
	if !to.IsZero() && to.Before(from) {
		return from, to, errReversedDays
	}
	return from, to, nil
}

var errReversedDays = problem.Invalidf("the last day is before the first")
