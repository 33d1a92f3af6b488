package purchase

import (
	"context"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/txretry"
)

// No join, so no plan that statistics could spoil. The search in the array is
// why callers pass at most maxGroup items at a time.
const addSoldSQL = `
UPDATE items SET sold = sold + ($2::text[])[array_position($1::text[], item_id)]::numeric WHERE item_id = ANY($1)`

// saveSold counts limited items in place, under the gate. The rest go into a new
// row, which conflicts with nobody.
func (b *book) saveSold(tx *txretry.Tx) {
	var limited, unlimited columns.Table
	limitedUnits := map[ItemID]Quantity{}
	for i := range b.entries {
		switch entry := &b.entries[i]; {
		case !entry.IsTrade():
		case b.items[entry.Item].Stock != nil:
			limitedUnits[entry.Item] += entry.Quantity
		default:
			unlimited.Row().Text(string(entry.Item)).Int(int64(entry.Quantity))
		}
	}
	for item, units := range limitedUnits {
		limited.Row().Text(string(item)).Text(strconv.FormatInt(int64(units), 10))
	}
	limited.Queue(tx, addSoldSQL)
	unlimited.Queue(tx, `INSERT INTO unfolded_sales (item_ids, units) VALUES ($1, $2)`)
}

// FoldSales adds recent sales of unlimited items into the catalogue. Listings
// are exact without it, but slow down as sales pile up: call it every second or so.
func (s *Shop) FoldSales(ctx context.Context) error {
	// READ COMMITTED keeps this out of the buyers' conflict detection. It is safe
	// because no rule reads how many of an unlimited item were sold.
	_, err := txretry.Run(ctx, s.reads, func(ctx context.Context, tx *txretry.Tx) (struct{}, error) {
		tx.Queue(gateShared)
		LimitLockWaits(tx, sharedPatience) // others may be waiting for the gate
		var alone bool
		if err := tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock('unfolded_sales'::regclass::bigint)`).Scan(&alone); err != nil || !alone {
			return struct{}{}, err
		}
		return struct{}{}, foldSales(ctx, tx)
	}, txretry.WithIsolation(pgx.ReadCommitted))
	return err
}

func foldSales(ctx context.Context, tx *txretry.Tx) error {
	rows, _ := tx.Query(ctx, `
		WITH taken AS (DELETE FROM unfolded_sales WHERE sale > 0 RETURNING item_ids, units)
		SELECT item_id, sum(units)::text FROM (SELECT unnest(item_ids) AS item_id, unnest(units) AS units FROM taken) sale GROUP BY 1`)
	sums, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ Item, Units string }])
	for chunk := range slices.Chunk(sums, maxGroup) {
		var items columns.Table
		for _, sum := range chunk {
			items.Row().Text(sum.Item).Text(sum.Units)
		}
		items.Queue(tx, addSoldSQL)
	}
	return err
}
