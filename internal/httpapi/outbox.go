package httpapi

import (
	"context"
	"net/http"
	"strconv"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/outbox"
)

func (a *api) outboxRoutes() {
	a.route(http.MethodGet, "/outbox", access.Operator, func(c echo.Context) error {
		backlog, err := a.Telemetry.Backlog.Current(c.Request().Context())
		if err != nil {
			return err
		}
		return writeJSON(c, http.StatusOK, backlog)
	})
	a.route(http.MethodGet, "/outbox/dead", access.Operator, func(c echo.Context) error {
		return writePage(c, func(ctx context.Context, after outbox.LetterID, limit int) ([]outbox.DeadLetter, error) {
			return outbox.DeadLetters(ctx, a.Pool, after, limit)
		}, func(letter outbox.DeadLetter) outbox.LetterID { return letter.ID })
	})
	a.route(http.MethodGet, "/outbox/actions", access.Operator, func(c echo.Context) error {
		return writePage(c, func(ctx context.Context, before int64, limit int) ([]outbox.Action, error) {
			return outbox.Actions(ctx, a.Pool, before, limit)
		}, func(action outbox.Action) int64 { return action.ID })
	})
	a.route(http.MethodPost, "/outbox/dead/:letter_id/redrive", access.Operator, a.actOnLetters(outbox.Redrive))
	a.route(http.MethodPost, "/outbox/dead/:letter_id/skip", access.Operator, a.actOnLetters(outbox.Skip))
}

// AllLetters stands in a path for every dead letter's id.
const AllLetters = "all"

// LettersActedOn is the answer to a redrive or a skip.
type LettersActedOn struct {
	Letters int64 `json:"letters"`
}

func (a *api) actOnLetters(act func(context.Context, *pgxpool.Pool, outbox.Selection, string) (int64, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		var body struct {
			Reason string `json:"reason"`
		}
		if err := readJSON(c, &body); err != nil {
			return err
		}
		letters, named := outbox.AllLetters(), c.Param("letter_id")
		if named != AllLetters {
			id, err := strconv.ParseInt(named, 10, 64)
			if err != nil {
				return problem.Invalidf("a dead letter's id is a number from GET /outbox/dead, or %q", AllLetters)
			}
			letters = outbox.OneLetter(outbox.LetterID(id))
		}
		count, err := act(c.Request().Context(), a.Pool, letters, body.Reason)
		if err != nil {
			return err
		}
		if count == 0 && named != AllLetters {
			return problem.New(problem.DeadLetterNotFound, "there is no dead letter %s; it may have been redriven or skipped already", named)
		}
		return writeJSON(c, http.StatusOK, LettersActedOn{Letters: count})
	}
}
