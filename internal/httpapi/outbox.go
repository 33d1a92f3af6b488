package httpapi

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/ops"
	"github.com/purchased/purchased/outbox"
)

func (a *api) outboxRoutes() {
	a.route(http.MethodGet, "/outbox", access.Staff, func(c echo.Context) error {
		backlog, err := a.Telemetry.Backlog.Current(c.Request().Context())
		if err != nil {
			return err
		}
		return writeJSON(c, http.StatusOK, backlog)
	})
	a.route(http.MethodGet, "/outbox/dead", access.Staff, func(c echo.Context) error {
		return writePage(c, func(ctx context.Context, after outbox.LetterID, limit int) ([]outbox.DeadLetter, error) {
			return outbox.DeadLetters(ctx, a.Pool, after, limit)
		}, func(letter outbox.DeadLetter) outbox.LetterID { return letter.ID })
	})
	a.route(http.MethodGet, "/outbox/actions", access.Staff, func(c echo.Context) error {
		return writePage(c, func(ctx context.Context, before int64, limit int) ([]outbox.Action, error) {
			return outbox.Actions(ctx, a.Pool, before, limit)
		}, func(action outbox.Action) int64 { return action.ID })
	})
	a.route(http.MethodPost, "/outbox/dead/:letter_id/redrive", ops.Managers, a.actOnLetters(ops.Desk.Redrive))
	a.route(http.MethodPost, "/outbox/dead/:letter_id/skip", ops.Managers, a.actOnLetters(ops.Desk.Skip))
}

// LettersActedOn is the answer to a redrive or a skip.
type LettersActedOn struct {
	Letters int64 `json:"letters"`
}

func (a *api) actOnLetters(act func(ops.Desk, context.Context, string, string) (int64, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		var body struct {
			Reason string `json:"reason"`
		}
		if err := readJSON(c, &body); err != nil {
			return err
		}
		count, err := act(a.desk(c), c.Request().Context(), c.Param("letter_id"), body.Reason)
		if err != nil {
			return err
		}
		return writeJSON(c, http.StatusOK, LettersActedOn{Letters: count})
	}
}
