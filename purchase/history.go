package purchase

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/problem"
)

// A Querier is a pool or a transaction.
type Querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

const (
	entriesSQL = `SELECT ` + entryColumns + ` FROM ledger `
	refundsSQL = entriesSQL + `WHERE refund_of = ANY($1) ORDER BY refund_of, seq`
)

func readEntries(ctx context.Context, db Querier, sql string, args ...any) ([]Entry, error) {
	rows, _ := db.Query(ctx, sql, args...)
	return pgx.CollectRows(rows, scanEntry)
}

// An EntryRange is the entries with ids from First to Last, both included.
type EntryRange struct{ First, Last EntryID }

// ReadOperations returns the operations in each range in turn, in order of id. A
// range must not begin or end inside an operation.
func ReadOperations(ctx context.Context, db Querier, ranges ...EntryRange) ([]*Operation, error) {
	firsts, lasts := make([]EntryID, len(ranges)), make([]EntryID, len(ranges))
	for i, r := range ranges {
		firsts[i], lasts[i] = r.First, r.Last
	}
	entries, err := readEntries(ctx, db, `
		SELECT `+entryColumns+` FROM unnest($1::uuid[], $2::uuid[]) WITH ORDINALITY AS wanted (first, last, position),
		LATERAL (SELECT * FROM ledger WHERE entry_id BETWEEN first AND last OFFSET 0) entry ORDER BY position, entry_id`, firsts, lasts)
	return assemble(entries), err
}

// OperationsAfter returns up to limit whole operations that follow an entry, in
// order of id, and no further than last. After is zero, or an [Operation.LastEntry].
func OperationsAfter(ctx context.Context, db Querier, after, last EntryID, limit int) ([]*Operation, error) {
	// Enough that one operation is whole, however the read is cut off.
	enough := limit + maxLines
	entries, err := readEntries(ctx, db, entriesSQL+`WHERE entry_id > coalesce($1, '`+EntryID{}.String()+`'::uuid) AND entry_id <= $2 ORDER BY entry_id LIMIT $3`,
		after, last, enough)
	operations := assemble(entries)
	if len(entries) == enough {
		operations = operations[:len(operations)-1]
	}
	return operations[:min(limit, len(operations))], err
}

// complete returns the operations that these entries begin, in the same order.
func complete(ctx context.Context, db Querier, firsts []Entry) ([]*Operation, error) {
	operations := make([]*Operation, len(firsts))
	var ranges []EntryRange
	var places []int
	for i, first := range firsts {
		if operations[i] = operationOf(firsts[i : i+1]); first.moreEntries > 0 {
			ranges, places = append(ranges, EntryRange{first.ID, first.ID.Plus(first.moreEntries)}), append(places, i)
		}
	}
	if len(ranges) == 0 {
		return operations, nil
	}
	long, err := ReadOperations(ctx, db, ranges...)
	for i, operation := range long {
		operations[places[i]] = operation
	}
	return operations, err
}

func operationsByID(ctx context.Context, db Querier, ids []EntryID) ([]*Operation, error) {
	firsts, err := readEntries(ctx, db, entriesSQL+`WHERE entry_id = ANY($1) AND operation_id IS NULL`, ids)
	if err != nil {
		return nil, err
	}
	return complete(ctx, db, firsts)
}

// Operation returns the operation with an id, or nil if there is none.
func (s *Shop) Operation(ctx context.Context, id EntryID) (*Operation, error) {
	found, err := operationsByID(ctx, s.reads, []EntryID{id})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// Purchase returns a purchase.
func (s *Shop) Purchase(ctx context.Context, id EntryID) (*Operation, error) {
	return readPurchase(ctx, s.reads, id)
}

func readPurchase(ctx context.Context, db Querier, id EntryID) (*Operation, error) {
	found, err := operationsByID(ctx, db, []EntryID{id})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 || found[0].Kind != KindPurchase {
		return nil, problem.New(problem.PurchaseNotFound, "there is no purchase with this id")
	}
	return found[0], nil
}

// Refunds returns the refunds of the purchases that have any, oldest first, by purchase id.
func (s *Shop) Refunds(ctx context.Context, purchases ...EntryID) (map[EntryID][]*Operation, error) {
	entries, err := readEntries(ctx, s.reads, refundsSQL, purchases)
	refunds := map[EntryID][]*Operation{}
	for _, refund := range assemble(entries) {
		refunds[refund.RefundOf] = append(refunds[refund.RefundOf], refund)
	}
	return refunds, err
}

var historySQL = historyWhere(`true`)

// A page continues below the entry that $2 names, or from the top if it is NULL.
// ledger_by_user keeps the order only by runs of 16, so one run more is read.
func historyWhere(condition string) string {
	return `
SELECT ` + entryColumns + `
FROM (SELECT coalesce((SELECT seq FROM ledger WHERE entry_id = $2), 9223372036854775807) AS bound OFFSET 0) cursor,
     unnest(coalesce($4::text[]::entry_kind[], enum_range(NULL::entry_kind))) AS wanted,
     LATERAL (SELECT * FROM ledger WHERE user_id = $1 AND kind = wanted AND seq / 16 <= bound / 16 AND seq < bound
                AND (operation_id IS NULL OR NOT $5) AND ` + condition + `
              ORDER BY seq / 16 DESC LIMIT $3::bigint + 16) newest
ORDER BY seq DESC LIMIT $3`
}

// Operations returns up to limit of a user's operations of these kinds, or of all
// if none is given, newest first, from before the given one. The zero id starts at the newest.
func (s *Shop) Operations(ctx context.Context, user UserID, before EntryID, limit int, kinds ...Kind) ([]*Operation, error) {
	firsts, err := readEntries(ctx, s.reads, historySQL, user, before, limit, kinds, true)
	if err != nil {
		return nil, err
	}
	return complete(ctx, s.reads, firsts)
}

// Ledger is [Shop.Operations] for entries of every kind.
func (s *Shop) Ledger(ctx context.Context, user UserID, before EntryID, limit int) ([]Entry, error) {
	return readEntries(ctx, s.reads, historySQL, user, before, limit, nil, false)
}

// EntriesBetween returns up to limit entries of all users with ids above after
// and below before, oldest first. [FirstIDAt] makes bounds from times.
func (s *Shop) EntriesBetween(ctx context.Context, after, before EntryID, limit int) ([]Entry, error) {
	return readEntries(ctx, s.reads, entriesSQL+`WHERE entry_id > $1 AND entry_id < $2 ORDER BY entry_id LIMIT $3`, after, before, limit)
}
