package txretry

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"
)

const tracerKey = "txretry.tracer"

// tracerOf keeps the answer on the connection, as Config makes a deep copy.
func tracerOf(conn *pgx.Conn) pgx.QueryTracer {
	notes := conn.PgConn().CustomData()
	if _, known := notes[tracerKey]; !known {
		notes[tracerKey] = conn.Config().Tracer
	}
	tracer, _ := notes[tracerKey].(pgx.QueryTracer)
	return tracer
}

// traceAsQuery shows a batch as one query to a tracer that does not know
// batches, and so would miss BEGIN, COMMIT and all that is queued.
func (tx *Tx) traceAsQuery(ctx context.Context, batch *pgx.Batch) (_ context.Context, end func(error)) {
	if _, seesBatches := tx.tracer.(pgx.BatchTracer); seesBatches || tx.tracer == nil {
		return ctx, func(error) {}
	}
	var (
		statements []string
		args       []any
	)
	for _, query := range batch.QueuedQueries {
		statements, args = append(statements, query.SQL), append(args, query.Arguments...)
	}
	traced := tx.tracer.TraceQueryStart(ctx, tx.conn, pgx.TraceQueryStartData{SQL: strings.Join(statements, ";\n"), Args: args})
	return traced, func(err error) { tx.tracer.TraceQueryEnd(traced, tx.conn, pgx.TraceQueryEndData{Err: err}) }
}
