package purchase

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/purchased/purchased/internal/problem"
)

// A HistoryFilter narrows a user's operations. Zero fields do not.
type HistoryFilter struct {
	Kinds []Kind
	// Items keeps the operations that sold, gave or took one of them.
	Items        []ItemID
	From, Before time.Time
}

var filteredHistorySQL = historyWhere(`
created_at >= coalesce($6::timestamptz, '-infinity') AND created_at < coalesce($7::timestamptz, 'infinity') AND (
    $8::text[] IS NULL OR item_id = ANY($8)
    OR sales IS NOT NULL AND EXISTS (SELECT FROM jsonb_array_elements(sales) sale WHERE sale ->> 'item_id' = ANY($8))
    OR more_entries IS NOT NULL AND EXISTS (
        SELECT FROM (SELECT item_id FROM ledger later WHERE later.entry_id > ledger.entry_id ORDER BY later.entry_id LIMIT ledger.more_entries) rest
        WHERE rest.item_id = ANY($8)))`)

// FindOperations is [Shop.Operations] with a filter. It reads the user's entries until it has enough.
func (s *Shop) FindOperations(ctx context.Context, user UserID, filter HistoryFilter, before EntryID, limit int) ([]*Operation, error) {
	bound := func(at time.Time) pgtype.Timestamptz { return pgtype.Timestamptz{Time: at, Valid: !at.IsZero()} }
	firsts, err := readEntries(ctx, s.reads, filteredHistorySQL, user, before, limit, filter.Kinds, true, bound(filter.From), bound(filter.Before), filter.Items)
	if err != nil {
		return nil, err
	}
	return complete(ctx, s.reads, firsts)
}

// A Refusal is a request that the shop's state said no to.
type Refusal struct {
	At     time.Time
	Code   problem.Code
	Detail string
}

// Refusals returns a user's latest stored refusals. Format 1 did not note whose one was.
func (s *Shop) Refusals(ctx context.Context, user UserID, limit int) ([]Refusal, error) {
	rows, _ := s.reads.Query(ctx, `SELECT refused_at, code, detail FROM outcomes WHERE refused_user = $1 ORDER BY refused_at DESC LIMIT $2`, user, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Refusal])
}

// FindItems is [Shop.Items] for those whose id or name contains text, in any case.
func (s *Shop) FindItems(ctx context.Context, text string, after ItemID, limit int) ([]Listing, error) {
	return s.listings(ctx, `item_id > $1 AND (strpos(lower(item_id), lower($3::text COLLATE "C")) > 0 OR strpos(lower(name), lower($3::text)) > 0)`, after, limit, text)
}

// ItemsCalled returns the item with this id or, if there is none, those with this name.
func (s *Shop) ItemsCalled(ctx context.Context, text string, limit int) ([]ItemID, error) {
	rows, _ := s.reads.Query(ctx, `
		WITH exact AS (SELECT item_id FROM catalogue WHERE item_id = $1)
		TABLE exact UNION ALL
		(SELECT item_id FROM catalogue WHERE NOT EXISTS (TABLE exact) AND lower(name) = lower($1) ORDER BY item_id LIMIT $2)`, text, limit)
	return pgx.CollectRows(rows, pgx.RowTo[ItemID])
}

// Names returns the names of those of the items that are in the catalogue.
func (s *Shop) Names(ctx context.Context, ids []ItemID) (map[ItemID]string, error) {
	var (
		id    ItemID
		name  string
		names = map[ItemID]string{}
	)
	rows, _ := s.reads.Query(ctx, `SELECT item_id, name FROM catalogue WHERE item_id = ANY($1)`, ids)
	_, err := pgx.ForEachRow(rows, []any{&id, &name}, func() error {
		names[id] = name
		return nil
	})
	return names, err
}

// CurrenciesFor lists the currencies that it makes sense to give to a user or take
// from them: theirs, the declared ones and the catalogue's, unless nobody can hold one.
func (s *Shop) CurrenciesFor(ctx context.Context, user UserID) ([]Currency, error) {
	rows, _ := s.reads.Query(ctx, `
		SELECT currency FROM wallets WHERE user_id = $1 AND balance IS NOT NULL
		UNION SELECT currency FROM currencies
		UNION SELECT currency FROM catalogue WHERE price IS NOT NULL
		UNION SELECT jsonb_object_keys(goods -> 'currencies') COLLATE "C" FROM catalogue, unnest(ARRAY[cost, contents]) AS goods
		      WHERE cost IS NOT NULL OR contents IS NOT NULL
		EXCEPT SELECT currency FROM currencies WHERE spends IS NOT NULL ORDER BY 1`, user)
	return pgx.CollectRows(rows, pgx.RowTo[Currency])
}
