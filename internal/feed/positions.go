// Package feed puts all committed operations in one order without gaps, and
// reads their events in that order.
//
// A serial id would skip a late commit, a transaction id does not survive a
// restore, and a clock steps. So each transaction leaves an unnumbered row, and
// [Number] gives positions to the rows that it can see.
package feed

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// A Position numbers a commit.
type Position int64

// History is the position of all entries of format 1, which recorded no commits.
const History Position = 0

const numberBatch = 10_000

// A user's commits took their ids in order and became visible in order, so
// numbering the visible ones by id keeps each user's order.
const numberSQL = `
WITH visible AS (
    DELETE FROM ledger_commits WHERE commit_id = ANY(ARRAY(SELECT commit_id FROM ledger_commits ORDER BY commit_id LIMIT $1))
    RETURNING *)
INSERT INTO feed (position, first_entry, last_entry)
SELECT (SELECT coalesce(max(position), 0) FROM feed) + row_number() OVER (ORDER BY commit_id), first_entry, last_entry FROM visible`

// Number gives the next positions to commits that have none, and reports whether
// more are waiting. Any number of processes may call it.
func Number(ctx context.Context, pool *pgxpool.Pool) (more bool, err error) {
	var waiting int
	err = pool.QueryRow(ctx, `SELECT count(*) FROM (SELECT FROM ledger_commits ORDER BY commit_id LIMIT $1) waiting`, numberBatch).Scan(&waiting)
	if err != nil || waiting == 0 {
		return false, err
	}
	// All of it goes out in one write, so a process that freezes cannot keep the lock.
	_, err = txretry.Run(ctx, pool, func(_ context.Context, tx *txretry.Tx) (struct{}, error) {
		tx.Queue(`SELECT pg_advisory_xact_lock(hashtext('purchased feed'), hashtext(current_schema()))`)
		tx.Queue(numberSQL, numberBatch)
		return struct{}{}, nil
	}, txretry.WithIsolation(pgx.ReadCommitted))
	return waiting == numberBatch, err
}

// A Cursor is a place in the feed: just after one entry. The zero value is the beginning.
type Cursor struct {
	Position Position         `json:"p"`
	Entry    purchase.EntryID `json:"e"`
}

// A Span is the entries of one position, or some of them.
type Span struct {
	Position Position
	purchase.EntryRange
}

// End is the place after the span.
func (s Span) End() Cursor { return Cursor{s.Position, s.Last} }

// Holds reports whether an entry's id is within the span.
func (s Span) Holds(id purchase.EntryID) bool {
	return bytes.Compare(s.First[:], id[:]) <= 0 && bytes.Compare(id[:], s.Last[:]) <= 0
}

// size counts the entries. A commit's ids are consecutive, and the history's are not.
func (s Span) size() int {
	if s.Position == History {
		return math.MaxInt32
	}
	return int(binary.BigEndian.Uint64(s.Last[8:])-binary.BigEndian.Uint64(s.First[8:])) + 1
}

var errUnknownCursor = problem.Invalidf("cursor names no place in this feed: it is another shop's, or the database was restored to an earlier time. " +
	"Read from the beginning, and drop the ids that you have seen")

// spansAfter returns spans from a cursor on, until they hold so many entries.
func spansAfter(ctx context.Context, db purchase.Querier, from Cursor, entries int) ([]Span, error) {
	// Past this many spans, the round trip no longer counts.
	const mostSpans = 1000
	rows, _ := db.Query(ctx, `SELECT position, first_entry, last_entry FROM feed WHERE position >= $1 ORDER BY position LIMIT $2`,
		from.Position, min(entries, mostSpans)+1)
	spans, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (s Span, err error) {
		err = row.Scan(&s.Position, &s.First, &s.Last)
		return s, err
	})
	switch {
	case err != nil:
		return nil, err
	case from == Cursor{}:
	case len(spans) == 0 || spans[0].Position != from.Position || !spans[0].Holds(from.Entry):
		return nil, errUnknownCursor
	case spans[0].Last == from.Entry:
		spans = spans[1:]
	default:
		spans[0].First = from.Entry.Plus(1)
	}
	for i, span := range spans {
		if entries -= span.size(); entries <= 0 {
			return spans[:i+1], nil
		}
	}
	return spans, nil
}

// Spans returns what follows a cursor, in about so many entries. A span of the
// history may end inside an operation; any other ends where its commit does.
func Spans(ctx context.Context, pool *pgxpool.Pool, from Cursor, entries int) ([]Span, error) {
	spans, err := spansAfter(ctx, pool, from, entries)
	if len(spans) == 0 || spans[0].Position != History {
		return spans, err
	}
	err = pool.QueryRow(ctx, `
		SELECT coalesce((SELECT entry_id FROM ledger WHERE entry_id BETWEEN $1 AND $2 ORDER BY entry_id OFFSET $3 LIMIT 1), $2)`,
		spans[0].First, spans[0].Last, entries).Scan(&spans[0].Last)
	return spans, err
}
