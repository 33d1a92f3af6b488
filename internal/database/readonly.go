package database

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/problem"
)

// ErrReadOnly means that the database answers, but takes no writes.
var ErrReadOnly error = problem.New(problem.DatabaseUnavailable,
	"the database is read-only: it is a standby, or default_transaction_read_only is on")

// Writable returns nil if the pool can write now, and otherwise ErrReadOnly or
// the error of asking.
func Writable(ctx context.Context, pool *pgxpool.Pool) error {
	var readOnly bool
	if err := pool.QueryRow(ctx, `SELECT current_setting('transaction_read_only')::boolean`).Scan(&readOnly); err != nil || !readOnly {
		return err
	}
	return ErrReadOnly
}

const (
	// A read-only session serves reads for this long, so that they do not each connect.
	readOnlyLifetime = time.Second
	readOnlySinceKey = "purchased.readOnlySince"
)

// dropIfReadOnly replaces read-only sessions. A session keeps its server and the
// database's settings from when it began, so only a new one finds that writes
// are possible again.
func dropIfReadOnly(_ context.Context, conn *pgx.Conn) (keep bool, err error) {
	session := conn.PgConn()
	if session.ParameterStatus("default_transaction_read_only") != "on" && session.ParameterStatus("in_hot_standby") != "on" {
		return true, nil
	}
	since, known := session.CustomData()[readOnlySinceKey].(time.Time)
	if !known {
		session.CustomData()[readOnlySinceKey] = time.Now()
	}
	return !known || time.Since(since) < readOnlyLifetime, nil
}
