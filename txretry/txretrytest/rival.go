package txretrytest

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/purchased/purchased/txretry/internal/statement"
)

const (
	serializationFailure = "40001"
	deadlockDetected     = "40P01"

	conflictMessage = "conflict forced by txretrytest"
	progressKey     = "txretrytest"
)

// rival is a pgx tracer, which sees each statement before it is sent.
type rival struct {
	losses int
	code   string
	chosen func(position int, sql string) bool
	forced atomic.Int64
}

// progress is kept on the connection of an attempt that is yet to lose.
type progress struct{ statements int }

// loses reports whether the attempt on conn is to lose at this statement.
func (r *rival) loses(conn *pgx.Conn, sql string) bool {
	notes := conn.PgConn().CustomData()
	if attempt, begins := statement.Attempt(sql); begins {
		if attempt <= r.losses {
			notes[progressKey] = &progress{}
		}
		return false
	}
	doomed, ok := notes[progressKey].(*progress)
	if !ok {
		return false
	}
	if doomed.statements++; !r.chosen(doomed.statements, sql) {
		return false
	}
	delete(notes, progressKey)
	return true
}

func (r *rival) conflictSQL() string {
	return fmt.Sprintf("do $$ begin raise '%s' using errcode = '%s'; end $$", conflictMessage, r.code)
}

// TraceBatchStart replaces the chosen statement of a batch.
func (r *rival) TraceBatchStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceBatchStartData) context.Context {
	if conn.PgConn().TxStatus() == 'I' {
		delete(conn.PgConn().CustomData(), progressKey) // that attempt ended before it could lose
	}
	for _, query := range data.Batch.QueuedQueries {
		if r.loses(conn, query.SQL) {
			query.SQL, query.Arguments = r.conflictSQL(), nil
		}
	}
	return ctx
}

// TraceBatchEnd does the counting, as an earlier statement may fail first.
func (r *rival) TraceBatchEnd(_ context.Context, _ *pgx.Conn, data pgx.TraceBatchEndData) {
	r.count(data.Err)
}

// Intercept replaces a chosen statement that is sent alone.
func (r *rival) Intercept(ctx context.Context, conn *pgx.Conn, sql string) (err error) {
	if r.loses(conn, sql) {
		_, err = conn.Exec(ctx, r.conflictSQL())
		r.count(err)
	}
	return err
}

func (r *rival) count(err error) {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Message == conflictMessage {
		r.forced.Add(1)
	}
}

func (*rival) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (*rival) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData)     {}
func (*rival) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}
