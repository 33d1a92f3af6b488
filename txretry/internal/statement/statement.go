// Package statement holds the SQL with which txretry opens and ends a
// transaction, so that txretrytest can recognise it.
package statement

import (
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
