package httpapi

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

const maxBodyBytes = 64 << 10

var (
	strictly        = json.RejectUnknownMembers(true)
	errBodyTooLarge = problem.New(problem.BodyTooLarge, "the body is over the limit of %d bytes", maxBodyBytes)
)

// readJSON decodes the body, whatever its Content-Type. No body is an empty object.
func readJSON(c echo.Context, into any) error {
	body, err := readBody(c)
	if err != nil {
		return err
	}
	return decodeStrictly(body, into)
}

func readBody(c echo.Context) ([]byte, error) {
	if c.Request().ContentLength > maxBodyBytes {
		return nil, errBodyTooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.Response().Writer, c.Request().Body, maxBodyBytes))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, errBodyTooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, problem.Invalidf("the request took over %v to arrive; send it again", readTimeout)
	case err != nil:
		return nil, problem.Invalidf("the body did not arrive whole; send it again")
	}
	return bytes.TrimPrefix(body, []byte("\uFEFF")), nil // Windows editors put one in a file for curl -d @
}

func decodeStrictly(body []byte, into any) error {
	if len(body) == 0 {
		return nil
	}
	var (
		semantic  *json.SemanticError
		syntactic *jsontext.SyntacticError
	)
	switch err := json.Unmarshal(body, into, strictly); {
	case err == nil:
		return nil
	case errors.As(err, &syntactic) && errors.Is(err, jsontext.ErrDuplicateName):
		return problem.Invalidf("the field %s is repeated", fieldName(syntactic.JSONPointer))
	case syntactic != nil:
		return problem.Invalidf("the body is not one JSON value: %v, at byte %d", syntactic.Err, syntactic.ByteOffset)
	case errors.As(err, &semantic) && errors.Is(err, json.ErrUnknownName):
		return problem.Invalidf("the field %s is unknown; see /openapi.yaml", fieldName(semantic.JSONPointer))
	case semantic != nil && semantic.JSONPointer != "":
		return problem.Invalidf("the field %s must be %s", fieldName(semantic.JSONPointer), expectation(semantic.GoType))
	default:
		return problem.Invalidf("the body must be a JSON object")
	}
}

func fieldName(pointer jsontext.Pointer) string {
	return fmt.Sprintf("%.200q", strings.Join(slices.Collect(pointer.Tokens()), "."))
}

func expectation(wanted reflect.Type) string {
	switch {
	case wanted == reflect.TypeFor[looseID]():
		return "a string or an integer"
	case wanted == reflect.TypeFor[time.Time]():
		return "an RFC 3339 time, such as 2027-01-31T18:00:00Z"
	case wanted.Kind() == reflect.Int64:
		return fmt.Sprintf("a whole number of at most %d, without quotes, fraction or exponent", int64(purchase.MaxWhole))
	case wanted.Kind() == reflect.Slice:
		return "an array"
	case wanted.Kind() == reflect.Bool:
		return "true or false"
	case wanted.Kind() == reflect.String:
		return "a string"
	default:
		return "an object"
	}
}

// A looseID is an id sent as a string or as an integer, which means its digits.
type looseID string

func (id *looseID) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	text := token.String()
	if token.Kind() != '"' && (token.Kind() != '0' || strings.ContainsAny(text, ".eE")) {
		return errors.New("not a string or an integer")
	}
	*id = looseID(text)
	return nil
}

// valueOr is a field's value, or its default if it was left out or null.
func valueOr[T any](field *T, otherwise T) T {
	if field == nil {
		return otherwise
	}
	return *field
}

func writeJSON(c echo.Context, status int, value any) error {
	return writeAs(c, status, echo.MIMEApplicationJSON, value)
}

func writeAs(c echo.Context, status int, contentType string, value any) error {
	body, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return err
	}
	return c.Blob(status, contentType, append(body, '\n'))
}
