package purchase

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/txretry"
)

const (
	addSoldSQL = `
UPDATE stock SET sold = sold + saved.units FROM unnest($1::tid[], $2::bigint[]) AS saved (address, units) WHERE stock.ctid = saved.address`

	foldSalesSQL = `
WITH taken AS (DELETE FROM unfolded_sales WHERE sale > 0 RETURNING item_ids, units),
item AS (SELECT item_id, sum(units) AS units FROM (SELECT unnest(item_ids) AS item_id, unnest(units) AS units FROM taken) sale GROUP BY 1),
used AS (INSERT INTO used_items SELECT item_id FROM item ON CONFLICT DO NOTHING)
INSERT INTO stock (item_id, sold) SELECT item_id, units FROM item WHERE units <> 0
ON CONFLICT (item_id) DO UPDATE SET sold = stock.sold + excluded.sold`
)

// saveStock counts limited items in their own rows. The rest go into a new row,
// which conflicts with nobody. That row also names every item that moved, with no
// units, so that it cannot be deleted.
func (b *book) saveStock(tx *txretry.Tx) {
	var limited, unfolded columns.Table
	for _, stock := range b.stocks {
		if stock.added != 0 {
			limited.Row().TID(stock.row).Int(int64(stock.added))
		}
	}
	named := make(map[ItemID]bool, len(b.operations))
	for _, operation := range b.operations {
		for _, sale := range operation.Sales {
			if b.stocks[sale.Item] == nil {
				named[sale.Item] = true
				unfolded.Row().Text(string(sale.Item)).Int(int64(operation.units(sale)))
			}
		}
	}
	for key, account := range b.accounts {
		if account.changed && !key.IsMoney() && !named[key.Item] {
			named[key.Item] = true
			unfolded.Row().Text(string(key.Item)).Int(0)
		}
	}
	limited.Queue(tx, addSoldSQL)
	unfolded.Queue(tx, `INSERT INTO unfolded_sales (item_ids, units) VALUES ($1, $2)`)
}

// FoldSales adds recent sales of unlimited items into their totals. Listings
// are exact without it, but slow down as sales pile up: call it every second or so.
func (s *Shop) FoldSales(ctx context.Context) error {
	// READ COMMITTED keeps this out of the buyers' conflict detection. It is safe
	// because no rule reads how many of an unlimited item were sold.
	_, err := txretry.Run(ctx, s.reads, func(ctx context.Context, tx *txretry.Tx) (struct{}, error) {
		lockPlan{skipTurns: true, lockTimeout: sharedLockTimeout}.passGate(tx)
		var alone bool
		err := tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock('unfolded_sales'::regclass::bigint)`).Scan(&alone)
		if alone {
			tx.Queue(foldSalesSQL)
		}
		return struct{}{}, err
	}, txretry.WithIsolation(pgx.ReadCommitted))
	if IsBusy(err) {
		return nil // an editor has the gate, and folds by itself
	}
	return err
}
