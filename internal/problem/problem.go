// Package problem holds the errors that callers are told of. Each has a stable
// code, and each code has a kind, from which an interface picks its status.
package problem

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Kind is what a caller can do about an error.
type Kind int

// The kinds. Conflict means that the request was understood, and the shop's state says no.
const (
	Conflict Kind = iota
	Invalid
	Unauthenticated
	Denied
	Missing
	WrongMethod
	Outdated
	TooLarge
	Unprocessable
	Unavailable
	Internal
)

// Code is the stable name of an error. Codes are stored, so none is ever renamed.
type Code string

var kinds = map[Code]Kind{}

func define(code Code, kind Kind) Code {
	kinds[code] = kind
	return code
}

// Codes lists every code, in order.
func Codes() []Code { return slices.Sorted(maps.Keys(kinds)) }

// Kind is the kind that the code was defined with.
func (c Code) Kind() Kind { return kinds[c] }

// An Error says why nothing was done, and what to do instead.
type Error struct {
	Code   Code
	Detail string
	// Fields repeat the detail's facts for programs, such as how much was needed.
	Fields map[string]any
}

func (e *Error) Error() string { return e.Detail }

// New makes an error with a formatted detail.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// With sets the error's fields.
func (e *Error) With(fields map[string]any) *Error {
	e.Fields = fields
	return e
}

// Invalidf refuses malformed input.
func Invalidf(format string, args ...any) error { return New(InvalidRequest, format, args...) }

// CodeOf returns the code of the [Error] in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	if found, ok := errors.AsType[*Error](err); ok {
		return found.Code
	}
	return ""
}
