package httpapi

import (
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/feed"
)

// eventRoutes serves the feed. Unlike other lists it has no last page: a reader
// keeps the cursor, and asks again later.
func (a *api) eventRoutes() {
	a.route(http.MethodGet, "/events", access.Service, func(c echo.Context) error {
		list, from, limit, err := readPageRequest[feed.Cursor](c)
		if err != nil {
			return err
		}
		events, next, err := feed.Read(c.Request().Context(), a.Pool, from, limit)
		if err != nil {
			return err
		}
		cursor, err := encodeCursor(list, next)
		if err != nil {
			return err
		}
		page := Page[jsontext.Value]{Data: make([]jsontext.Value, len(events)), NextCursor: &cursor}
		for i, event := range events {
			message, err := event.Encode(feed.Source)
			if err != nil {
				return err
			}
			page.Data[i] = message.Body
		}
		return writeJSON(c, http.StatusOK, page)
	})
}
