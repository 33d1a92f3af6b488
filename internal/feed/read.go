package feed

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

// Source is the CloudEvents source of the shop's events.
const Source = "/purchased"

// Read returns up to limit events that follow a cursor, and the cursor to go on
// from. It returns fewer only at the end of the feed.
func Read(ctx context.Context, pool *pgxpool.Pool, from Cursor, limit int) ([]outbox.Event, Cursor, error) {
	var page []*purchase.Operation
	for len(page) < limit {
		spans, err := spansAfter(ctx, pool, from, limit-len(page))
		if err != nil {
			return nil, from, err
		}
		if len(spans) == 0 {
			break
		}
		operations, next, err := operationsIn(ctx, pool, spans, limit-len(page))
		if err != nil {
			return nil, from, err
		}
		page, from = append(page, operations...), next
	}
	if len(page) == 0 {
		return nil, from, nil
	}
	events, err := purchase.Events(ctx, pool, page)
	return events, from, err
}

// operationsIn reads up to limit operations from the start of the spans, and says where it stopped.
func operationsIn(ctx context.Context, pool *pgxpool.Pool, spans []Span, limit int) (operations []*purchase.Operation, next Cursor, err error) {
	if spans[0].Position == History {
		operations, err = purchase.OperationsAfter(ctx, pool, spans[0].First.Plus(-1), spans[0].Last, limit)
	} else {
		ranges := make([]purchase.EntryRange, len(spans))
		for i, span := range spans {
			ranges[i] = span.EntryRange
		}
		operations, err = purchase.ReadOperations(ctx, pool, ranges...)
	}
	if operations = operations[:min(limit, len(operations))]; len(operations) == 0 {
		return nil, spans[len(spans)-1].End(), err
	}
	next.Entry = operations[len(operations)-1].LastEntry()
	next.Position = spans[slices.IndexFunc(spans, func(span Span) bool { return span.Holds(next.Entry) })].Position
	if next.Position == History {
		// After a step of the clock, a new entry's id can fall among the history's. It has a position of its own.
		operations = slices.DeleteFunc(operations, func(operation *purchase.Operation) bool { return operation.Actor != "" })
	}
	return operations, next, err
}
