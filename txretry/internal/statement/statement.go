// Package statement is what txretrytest needs to know of txretry: the SQL that
// opens and ends a transaction, and how to fail a statement.
package statement

import (
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Commit ends an attempt.
const Commit = "commit"

const (
	labelStart = "/* txretry attempt "
	labelEnd   = " */ "
)

// Begin opens an attempt. Its comment makes retries visible in the server's log.
func Begin(isolation pgx.TxIsoLevel, attempt int) string {
	return labelStart + strconv.Itoa(attempt) + labelEnd + "begin isolation level " + string(isolation)
}

// Attempt returns the number of the attempt that sql opens, if it came from Begin.
func Attempt(sql string) (attempt int, ok bool) {
	rest, labelled := strings.CutPrefix(sql, labelStart)
	number, _, _ := strings.Cut(rest, labelEnd)
	attempt, err := strconv.Atoi(number)
	return attempt, labelled && err == nil
}

// An Interceptor is a tracer that can fail a statement that is sent alone. Any
// tracer can change a batch, but pgx gives it no hold on such a statement.
type Interceptor interface {
	Intercept(ctx context.Context, conn *pgx.Conn, sql string) error
}
