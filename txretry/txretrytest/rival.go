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

// rival is a pgx tracer. txretry sends everything in batches, and a tracer
// sees each batch while it can still be changed.
type rival struct {
	losses int
	code   string
	chosen func(position int, sql string) bool
	forced atomic.Int64
}

// progress is kept on the connection of an attempt that is yet to lose.
type progress struct{ statements int }

func (r *rival) TraceBatchStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceBatchStartData) context.Context {
	notes := conn.PgConn().CustomData()
	if conn.PgConn().TxStatus() == 'I' {
		delete(notes, progressKey)
	}
	for _, query := range data.Batch.QueuedQueries {
		if attempt, begins := statement.Attempt(query.SQL); begins {
			if attempt <= r.losses {
				notes[progressKey] = &progress{}
			}
			continue
		}
		doomed, ok := notes[progressKey].(*progress)
		if !ok {
			break
		}
		doomed.statements++
		if r.chosen(doomed.statements, query.SQL) {
			query.SQL = fmt.Sprintf("do $$ begin raise '%s' using errcode = '%s'; end $$", conflictMessage, r.code)
			query.Arguments = nil
			delete(notes, progressKey)
		}
	}
	return ctx
}

// TraceBatchEnd does the counting, as an earlier statement may fail first.
func (r *rival) TraceBatchEnd(_ context.Context, _ *pgx.Conn, data pgx.TraceBatchEndData) {
	var pgErr *pgconn.PgError
	if errors.As(data.Err, &pgErr) && pgErr.Message == conflictMessage {
		r.forced.Add(1)
	}
}

// TraceQueryStart forgets an attempt that ended early: a Run's only plain
// query is its ROLLBACK.
func (*rival) TraceQueryStart(ctx context.Context, conn *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	delete(conn.PgConn().CustomData(), progressKey)
	return ctx
}

func (*rival) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData)     {}
func (*rival) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}
