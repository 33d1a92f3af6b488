package purchase

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/txretry"
)

// An EditError says which edit of several was refused.
type EditError struct {
	Index int
	Err   error
}

func (e *EditError) Error() string { return e.Err.Error() }
func (e *EditError) Unwrap() error { return e.Err }

// EditCatalogue applies edits of different items, all or none, and returns those
// that changed anything. A refusal is an *[EditError].
//
// tx must be READ COMMITTED. Buyers go on meanwhile, unless a stock changes or
// an item is deleted; then they wait from the end of this call until tx ends.
func EditCatalogue(ctx context.Context, tx *txretry.Tx, edits []Edit) ([]Change, error) {
	changes, err := PlanEdits(ctx, tx, edits)
	if err != nil {
		return nil, err
	}
	saveItems(tx, changes)
	if !slices.ContainsFunc(changes, Change.needsSales) {
		return changes, nil
	}
	stopBuyers(tx)
	tx.Queue(foldSalesSQL)
	if err := refuseBySales(ctx, tx, changes); err != nil {
		return nil, indexed(edits, err)
	}
	saveStockTotals(tx, changes)
	return changes, nil
}

// PlanEdits is a dry run of [EditCatalogue]. It keeps other editors waiting until tx ends.
func PlanEdits(ctx context.Context, tx *txretry.Tx, edits []Edit) (changes []Change, err error) {
	firstVersion, known, err := beginEditing(ctx, tx)
	if err != nil {
		return nil, err
	}
	ids := make([]ItemID, 0, len(edits))
	for _, edit := range edits {
		ids = append(ids, edit.Item)
		for _, goods := range []*Goods{edit.Terms.Cost, edit.Terms.Contents} {
			if goods != nil {
				ids = append(ids, goods.itemIDs()...)
			}
		}
	}
	items, err := readItems(ctx, tx, slices.DeleteFunc(ids, func(id ItemID) bool { return CheckID("", id) != nil }))
	if err != nil {
		return nil, err
	}
	for i, edit := range edits {
		stored := items[edit.Item]
		if items[edit.Item], err = edit.apply(stored, firstVersion); err != nil {
			return nil, &EditError{i, err}
		}
		if items[edit.Item] != stored {
			changes = append(changes, Change{edit.Item, stored, items[edit.Item]})
		}
	}
	for _, change := range changes {
		if refusal := change.refuseUnknownNames(known, items); refusal != nil {
			return nil, indexed(edits, &itemError{change.Item, refusal})
		}
	}
	return changes, indexed(edits, refuseBySales(ctx, tx, changes))
}

// EditCatalogue is the function of that name, in a transaction of its own.
func (s *Shop) EditCatalogue(ctx context.Context, edits ...Edit) ([]Change, error) {
	return txretry.Run(ctx, s.reads, func(ctx context.Context, tx *txretry.Tx) ([]Change, error) {
		return EditCatalogue(ctx, tx, edits)
	}, txretry.WithIsolation(pgx.ReadCommitted))
}

// Editors wait for each other, which holds up no buyer.
const editorsTurnTimeout = 10 * time.Second

func beginEditing(ctx context.Context, tx *txretry.Tx) (firstVersion Version, known currencies, err error) {
	known = currencies{}
	setLockTimeout(tx, editorsTurnTimeout)
	tx.Queue(`SELECT first_version FROM catalogue_revision WHERE single FOR UPDATE`).
		QueryRow(func(row pgx.Row) error { return row.Scan(&firstVersion) })
	tx.Queue(currenciesSQL).Query(known.scan)
	// A large edit takes a while to work out between two statements.
	tx.Queue(`SET LOCAL idle_in_transaction_session_timeout = '30s'`)
	err = tx.Flush(ctx)
	return firstVersion, known, err
}

func readItems(ctx context.Context, tx *txretry.Tx, ids []ItemID) (map[ItemID]*Item, error) {
	rows, _ := tx.Query(ctx, `SELECT `+itemColumns+metadataColumn+` FROM catalogue WHERE item_id = ANY($1)`, ids)
	items := make(map[ItemID]*Item, len(ids))
	_, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (struct{}, error) {
		var item Item
		err := item.scan(row, item.metadata())
		item.deriveLines()
		items[item.ID] = &item
		return struct{}{}, err
	})
	return items, err
}

// refuseUnknownNames checks what the change adds to the item's cost and contents.
// Items has the catalogue's entry for each of those, after all the edits.
func (c Change) refuseUnknownNames(known currencies, items map[ItemID]*Item) *problem.Error {
	if c.After == nil {
		return nil
	}
	for _, line := range slices.Concat(c.After.takes, c.After.gives) {
		named := func(old Line) bool { return old.Asset == line.Asset }
		isNew := c.Before == nil || !slices.ContainsFunc(c.Before.takes, named) && !slices.ContainsFunc(c.Before.gives, named)
		if isNew && !line.IsMoney() && items[line.Item] == nil {
			return problem.New(problem.ItemNotFound, "cost or contents names %q, which is not in the catalogue; add it first", line.Item).
				With(map[string]any{"item_id": line.Item})
		}
	}
	return known.refuse(c.After.takes, c.After.gives)
}

// An itemError is a refusal that knows its item, and not yet its edit.
type itemError struct {
	item    ItemID
	refusal *problem.Error
}

func (e *itemError) Error() string { return e.refusal.Detail }

func indexed(edits []Edit, err error) error {
	if found, ok := errors.AsType[*itemError](err); ok {
		return &EditError{slices.IndexFunc(edits, func(edit Edit) bool { return edit.Item == found.item }), found.refusal}
	}
	return err
}

// needsSales holds if the change depends on how the item has sold.
func (c Change) needsSales() bool {
	if c.After == nil {
		return true
	}
	return c.Before != nil && stockText(c.Before) != stockText(c.After)
}

func stockText(item *Item) string { return optionalText(item.Stock) }

func optionalText[N ~int64](number *N) string {
	if number == nil {
		return ""
	}
	return strconv.FormatInt(int64(*number), 10)
}

// refuseBySales is exact once buyers are stopped and their sales folded. Before
// that it can miss the last second's sales.
func refuseBySales(ctx context.Context, tx *txretry.Tx, changes []Change) error {
	var limited columns.Table
	for _, change := range changes {
		if change.After == nil {
			if err := refuseIfUsed(ctx, tx, change.Item); err != nil {
				return err
			}
		} else if change.needsSales() && change.After.Stock != nil {
			limited.Row().Text(string(change.Item)).Int(int64(*change.After.Stock))
		}
	}
	if len(limited.Args()) == 0 {
		return nil
	}
	var (
		item  ItemID
		total Quantity
	)
	err := tx.QueryRow(ctx, `
		SELECT item_id, total FROM unnest($1::text[], $2::bigint[]) AS page (item_id, total) WHERE `+foldedSQL+` > total LIMIT 1`,
		limited.Args()...).Scan(&item, &total)
	if err == nil {
		return &itemError{item, problem.New(problem.StockBelowSold,
			"stock is the total ever offered, and more than %d of %q are sold already; to stop the sale, set active to false", total, item)}
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	return err
}

func refuseIfUsed(ctx context.Context, tx *txretry.Tx, id ItemID) error {
	var (
		used    bool
		namedBy *ItemID
	)
	err := tx.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM used_items WHERE item_id = $1),
		       (SELECT min(item_id) FROM catalogue WHERE item_id <> $1 AND (cost -> 'items' ? $1 OR contents -> 'items' ? $1))`, id).
		Scan(&used, &namedBy)
	switch {
	case used:
		return &itemError{id, problem.New(problem.ItemInUse, "%q has been bought or held, so it stays; to stop its sale, set active to false", id)}
	case namedBy != nil:
		return &itemError{id, problem.New(problem.ItemInUse, "the cost or contents of %q names %q", *namedBy, id)}
	}
	return err
}

// In its arguments, the empty text stands for NULL.
const saveItemsSQL = `
INSERT INTO catalogue (` + itemColumns + `, metadata)
SELECT unnest($1::text[]), unnest($2::text[]), nullif(unnest($3::text[]), '')::bigint, unnest($4::text[]),
       nullif(unnest($5::text[]), '')::jsonb, nullif(unnest($6::text[]), '')::jsonb,
       nullif(unnest($7::text[]), '')::bigint, nullif(unnest($8::text[]), '')::bigint, nullif(unnest($9::text[]), '')::jsonb,
       nullif(unnest($10::text[]), '')::timestamptz, nullif(unnest($11::text[]), '')::timestamptz,
       unnest($12::boolean[]), unnest($13::boolean[]), unnest($14::bigint[]), nullif(unnest($15::text[]), '')
ON CONFLICT (item_id) DO UPDATE
SET name = excluded.name, price = excluded.price, currency = excluded.currency, cost = excluded.cost, contents = excluded.contents,
    stock = excluded.stock, per_user_limit = excluded.per_user_limit, limit_resets = excluded.limit_resets,
    sale_starts_at = excluded.sale_starts_at, sale_ends_at = excluded.sale_ends_at, active = excluded.active,
    receipt = excluded.receipt, version = excluded.version, metadata = excluded.metadata`

func saveItems(tx *txretry.Tx, changes []Change) {
	timeText := func(at *time.Time) string {
		if at == nil {
			return ""
		}
		return at.Format(time.RFC3339Nano)
	}
	var rows, newStock columns.Table
	for _, change := range changes {
		i := change.After
		if i == nil {
			tx.Queue(`DELETE FROM catalogue WHERE item_id = $1`, change.Item)
			tx.Queue(`UPDATE catalogue_revision SET first_version = greatest(first_version, $1) WHERE single`, change.Before.Version+1)
			continue
		}
		rows.Row().Text(string(i.ID)).Text(i.Name).Text(optionalText(i.Price)).Text(string(i.fixedCurrency)).
			Text(jsonIf(i.Cost != nil, i.Cost)).Text(jsonIf(i.Contents != nil, i.Contents)).
			Text(optionalText(i.Stock)).Text(optionalText(i.PerUserLimit)).Text(jsonIf(i.LimitResets != nil, i.LimitResets)).
			Text(timeText(i.SaleStartsAt)).Text(timeText(i.SaleEndsAt)).
			Bool(*i.Active).Bool(*i.Receipt).Int(int64(i.Version)).Text(string(i.Metadata))
		if change.Before == nil && i.Stock != nil { // nobody can be buying it yet
			newStock.Row().Text(string(i.ID)).Text(stockText(i))
		}
	}
	rows.Queue(tx, saveItemsSQL)
	newStock.Queue(tx, saveStockTotalsSQL)
}

const saveStockTotalsSQL = `
INSERT INTO stock (item_id, total) SELECT unnest($1::text[]), nullif(unnest($2::text[]), '')::bigint
ON CONFLICT (item_id) DO UPDATE SET total = excluded.total`

func saveStockTotals(tx *txretry.Tx, changes []Change) {
	var rows columns.Table
	for _, change := range changes {
		if change.After == nil {
			tx.Queue(`DELETE FROM stock WHERE item_id = $1`, change.Item)
		} else if change.needsSales() {
			rows.Row().Text(string(change.Item)).Text(stockText(change.After))
		}
	}
	rows.Queue(tx, saveStockTotalsSQL)
}
