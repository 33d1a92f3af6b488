package httpapi

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

var statusOfKind = map[problem.Kind]int{
	problem.Conflict:        http.StatusConflict,
	problem.Invalid:         http.StatusBadRequest,
	problem.Unauthenticated: http.StatusUnauthorized,
	problem.Denied:          http.StatusForbidden,
	problem.Missing:         http.StatusNotFound,
	problem.WrongMethod:     http.StatusMethodNotAllowed,
	problem.Outdated:        http.StatusPreconditionFailed,
	problem.TooLarge:        http.StatusRequestEntityTooLarge,
	problem.Unprocessable:   http.StatusUnprocessableEntity,
	problem.Unavailable:     http.StatusServiceUnavailable,
	problem.Internal:        http.StatusInternalServerError,
}

// A Problem is the RFC 9457 body of every error.
type Problem struct { //nolint:errname // the RFC's own name
	Type   string         `json:"type"`
	Title  string         `json:"title"`
	Status int            `json:"status"`
	Code   problem.Code   `json:"code"`
	Detail string         `json:"detail"`
	Fields map[string]any `json:",embed"` //nolint:staticcheck // it knows only the options of the older JSON package
}

func (p *Problem) Error() string { return p.Detail }

func newProblem(code problem.Code, detail string, fields map[string]any) *Problem {
	status := statusOfKind[code.Kind()]
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Code: code, Detail: strings.ToValidUTF8(detail, "\uFFFD"), Fields: fields}
}

func unavailable(code problem.Code, cause string) *Problem {
	return newProblem(code, cause+"; send the same request again, with the same Idempotency-Key if it had one", nil)
}

// problemOf is the one place where an error becomes HTTP.
func problemOf(err error) *Problem {
	var refusal *problem.Error
	switch {
	case errors.As(err, &refusal):
		return newProblem(refusal.Code, refusal.Detail, refusal.Fields)
	case errors.Is(err, echo.ErrNotFound):
		return problemOf(problem.New(problem.NotFound, "there is no such route; see /openapi.yaml"))
	case errors.Is(err, echo.ErrMethodNotAllowed):
		return problemOf(problem.New(problem.MethodNotAllowed, "this route takes another method; see the Allow header"))
	case errors.Is(err, purchase.ErrOverloaded):
		return unavailable(problem.Overloaded, "the request's turn did not come")
	case errors.Is(err, txretry.ErrCommitUnknown):
		return unavailable(problem.OutcomeUnknown, "the request may or may not have taken effect")
	case errors.Is(err, txretry.ErrRetriesExhausted):
		return unavailable(problem.RetriesExhausted, "the request kept conflicting with others")
	case txretry.Transient(err):
		return unavailable(problem.DatabaseUnavailable, "the database did not answer in time")
	default:
		return newProblem(problem.InternalError, "the service failed; its log has the cause", nil)
	}
}

func (a *api) writeProblem(err error, c echo.Context) {
	answer := problemOf(err)
	ctx := c.Request().Context()
	// Overload shows in the metrics: a line for each refusal would add to it.
	if answer.Status >= http.StatusInternalServerError && !errors.Is(err, purchase.ErrOverloaded) && !errors.Is(err, context.Canceled) {
		a.Logger.ErrorContext(ctx, "a request failed", "code", answer.Code, "route", c.Path(), "error", err)
	}
	if c.Response().Committed {
		return
	}
	if answer.Status == http.StatusServiceUnavailable {
		c.Response().Header().Set(echo.HeaderRetryAfter, "1")
	}
	_ = writeAs(c, answer.Status, "application/problem+json", answer) // nobody is left to tell
}
