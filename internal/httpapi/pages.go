package httpapi

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"net/http"
	"net/url"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/problem"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
)

// A Page is the body of every list.
type Page[T any] struct {
	Data       []T     `json:"data"`
	NextCursor *string `json:"next_cursor"`
}

// writePage answers with one page of a list. Fetch continues from a key, the zero
// key being the start, and keyOf is the key to continue from after an element.
func writePage[T any, K comparable](c echo.Context, fetch func(ctx context.Context, from K, limit int) ([]T, error), keyOf func(T) K, filters ...string) error {
	list, from, limit, err := readPageRequest[K](c, filters...)
	if err != nil {
		return err
	}
	// One more than asked for shows whether this is the last page.
	found, err := fetch(c.Request().Context(), from, limit+1)
	if err != nil {
		return err
	}
	page := Page[T]{Data: found}
	if len(found) > limit {
		cursor, err := encodeCursor(list, keyOf(found[limit-1]))
		if err != nil {
			return err
		}
		page = Page[T]{Data: found[:limit], NextCursor: &cursor}
	}
	return writeJSON(c, http.StatusOK, page)
}

// readPageRequest returns the list's name, the key to continue from and the size of the page.
func readPageRequest[K any](c echo.Context, filters ...string) (list string, from K, limit int, err error) {
	parameters, err := query(c, append(filters, "limit", "cursor")...)
	if err != nil {
		return "", from, 0, err
	}
	limit = defaultPageSize
	if text := parameters.Get("limit"); text != "" {
		if limit, err = strconv.Atoi(text); err != nil || limit < 1 || limit > maxPageSize {
			return "", from, 0, problem.Invalidf("limit must be a whole number from 1 to %d", maxPageSize)
		}
	}
	list = listName(c.Request().URL.Path, parameters, filters)
	from, err = decodeCursor[K](list, parameters.Get("cursor"))
	return list, from, limit, err
}

// listName tells lists apart: another filter makes another list.
func listName(path string, parameters url.Values, filters []string) string {
	for _, filter := range filters {
		if value := parameters.Get(filter); value != "" {
			path += "\x00" + filter + "=" + url.QueryEscape(value)
		}
	}
	return path
}

// A cursor is a key with a checksum over the list's name, so that one that was
// cut short, or belongs to another list, is refused instead of misread.
func encodeCursor[K any](list string, key K) (string, error) {
	payload, err := json.Marshal(key)
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(payload, cursorSum(list, payload))), err
}

func decodeCursor[K any](list, cursor string) (key K, err error) {
	if cursor == "" {
		return key, nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(cursor)
	split := len(raw) - crc32.Size
	if err != nil || split < 0 || binary.BigEndian.Uint32(raw[split:]) != cursorSum(list, raw[:split]) || json.Unmarshal(raw[:split], &key) != nil {
		return key, problem.Invalidf("cursor must be a next_cursor of this list, unchanged, and sent with the same filters")
	}
	return key, nil
}

func cursorSum(list string, payload []byte) uint32 {
	return crc32.ChecksumIEEE(append([]byte(list), payload...))
}
