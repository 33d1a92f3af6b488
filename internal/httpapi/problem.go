package httpapi

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

const (
	codeUnauthorized     purchase.Code = "unauthorized"
	codeForbidden        purchase.Code = "forbidden"
	codeNotFound         purchase.Code = "not_found"
	codeMethodNotAllowed purchase.Code = "method_not_allowed"
	codeBodyTooLarge     purchase.Code = "body_too_large"
)

var statusOfCode = map[purchase.Code]int{
	purchase.KeyRequired: http.StatusBadRequest,
	purchase.KeyReused:   http.StatusUnprocessableEntity,
	codeUnauthorized:     http.StatusUnauthorized,
	codeForbidden:        http.StatusForbidden,
	codeMethodNotAllowed: http.StatusMethodNotAllowed,
	codeBodyTooLarge:     http.StatusRequestEntityTooLarge,
}

// statusOf goes by a code's name where it can. What is left is a conflict with the shop's state.
func statusOf(code purchase.Code) int {
	switch status, listed := statusOfCode[code]; {
	case listed:
		return status
	case strings.HasPrefix(string(code), "invalid_"):
		return http.StatusBadRequest
	case strings.HasSuffix(string(code), string(codeNotFound)):
		return http.StatusNotFound
	default:
		return http.StatusConflict
	}
}

// A Problem is the RFC 9457 body of every error.
type Problem struct { //nolint:errname // the RFC's own name
	Type   string        `json:"type"`
	Title  string        `json:"title"`
	Status int           `json:"status"`
	Code   purchase.Code `json:"code"`
	Detail string        `json:"detail"`
}

func (p *Problem) Error() string { return p.Detail }

func newProblem(status int, code purchase.Code, detail string) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Code: code, Detail: strings.ToValidUTF8(detail, "\uFFFD")}
}

func unavailable(code purchase.Code, cause string) *Problem {
	return newProblem(http.StatusServiceUnavailable, code, cause+"; send the same request again, with the same Idempotency-Key if it had one")
}

// problemOf is the one place where an error becomes HTTP.
func problemOf(err error) *Problem {
	var refusal *purchase.Refusal
	switch {
	case errors.As(err, &refusal):
		return newProblem(statusOf(refusal.Code), refusal.Code, refusal.Detail)
	case errors.Is(err, echo.ErrNotFound):
		return problemOf(purchase.Refuse(codeNotFound, "there is no such route; see /openapi.yaml"))
	case errors.Is(err, echo.ErrMethodNotAllowed):
		return problemOf(purchase.Refuse(codeMethodNotAllowed, "this route takes another method; see the Allow header"))
	case errors.Is(err, purchase.ErrOverloaded):
		return unavailable("overloaded", "the request's turn did not come")
	case errors.Is(err, txretry.ErrCommitUnknown):
		return unavailable("outcome_unknown", "the request may or may not have taken effect")
	case errors.Is(err, txretry.ErrRetriesExhausted):
		return unavailable("retries_exhausted", "the request kept conflicting with others")
	case txretry.Transient(err):
		return unavailable("database_unavailable", "the database did not answer in time")
	default:
		return newProblem(http.StatusInternalServerError, "internal_error", "the service failed; its log has the cause")
	}
}

func (a *api) writeProblem(err error, c echo.Context) {
	problem := problemOf(err)
	ctx := c.Request().Context()
	// Overload shows in the metrics: a line for each refusal would add to it.
	if problem.Status >= http.StatusInternalServerError && !errors.Is(err, purchase.ErrOverloaded) && !errors.Is(err, context.Canceled) {
		a.Logger.ErrorContext(ctx, "a request failed", "code", problem.Code, "route", c.Path(), "error", err)
	}
	if c.Response().Committed {
		return
	}
	if problem.Status == http.StatusServiceUnavailable {
		c.Response().Header().Set(echo.HeaderRetryAfter, "1")
	}
	_ = writeAs(c, problem.Status, "application/problem+json", problem) // nobody is left to tell
}
