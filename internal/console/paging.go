package console

import (
	"fmt"
	"net/http"
	"strconv"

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
func readList[T, K any](r *http.Request, name string, parse func(name, text string) (K, error),
	fetch func(from K, limit int) ([]T, error), keyOf func(T) K,
) (page list[T], err error) {
	var from K
	query := r.URL.Query()
	query.Del("done") // a notice belongs to one page
	address := func() string { return r.URL.Path + "?" + query.Encode() + "#" + name }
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
