package purchase

import (
	"context"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/txretry"
)

// Users' rows are read through upserts, never SELECT. An upsert locks exactly
// its row, whereas a SELECT's predicate locks cover index pages and make groups
// of unrelated users conflict. Sorting keeps two groups from deadlocking.
const (
	lockUsersSQL = `
INSERT INTO users (user_id) SELECT DISTINCT unnest($1::text[]) COLLATE "C" ORDER BY 1
ON CONFLICT (user_id) DO UPDATE SET last_active_at = now()`

	loadWalletsSQL = `
INSERT INTO wallets (user_id, currency) SELECT * FROM unnest($1::text[], $2::text[])
ON CONFLICT (user_id, currency) DO UPDATE SET balance = wallets.balance
RETURNING user_id, currency, coalesce(balance, 0)`

	loadHoldingsSQL = `
INSERT INTO inventory (user_id, item_id) SELECT * FROM unnest($1::text[], $2::text[])
ON CONFLICT (user_id, item_id) DO UPDATE SET quantity = inventory.quantity
RETURNING user_id, item_id, quantity, bought`

	loadItemsSQL = `SELECT ` + itemColumns + `, coalesce(stock - sold, 0)::bigint FROM items WHERE item_id = ANY($1)`
)

// A need is one footprint of one user.
type need struct {
	user UserID
	footprint
}

// loadBook locks the users and reads what the needs name. It waits up to
// patience for each row that another transaction holds; zero is without limit.
func loadBook(ctx context.Context, tx *txretry.Tx, needs []need, patience time.Duration) (*book, error) {
	b := newBook(len(needs))
	var users, traded []string
	var refunds []EntryID
	for _, n := range needs {
		users = append(users, string(n.user))
		if n.traded != "" {
			traded = append(traded, string(n.traded))
		}
		if n.refunded != (EntryID{}) {
			refunds = append(refunds, n.refunded)
		}
	}
	if patience > 0 {
		tx.Queue(`SELECT set_config('lock_timeout', $1, true)`, strconv.FormatInt(patience.Milliseconds(), 10))
	}
	tx.Queue(lockUsersSQL, users)
	// Read after the locks, so that a user's entries never go back in time.
	tx.Queue(`SELECT clock_timestamp()`).QueryRow(func(row pgx.Row) error { return row.Scan(&b.now) })
	if len(refunds) > 0 {
		tx.Queue(`SELECT refund_of FROM ledger WHERE refund_of = ANY($1)`, refunds).Query(b.scanRefunded)
	}
	if len(traded) > 0 {
		// An item names the wallet that pays for it, so items come first.
		tx.Queue(loadItemsSQL, traded).Query(b.scanItems)
		if err := tx.Flush(ctx); err != nil {
			return nil, err
		}
	}
	b.queueHoldings(tx, needs)
	if err := tx.Flush(ctx); err != nil {
		return nil, err
	}
	b.ids = NewIDSeries(b.now)
	return b, nil
}

func (b *book) queueHoldings(tx *txretry.Tx, needs []need) {
	var walletUsers, currencies, holders, items []string
	for _, n := range needs {
		wallet, held := walletKey{n.user, n.currency}, holdingKey{n.user, n.held}
		if item, found := b.items[n.traded]; found {
			held.item = item.ID
			if wallet.currency == "" {
				wallet.currency = item.Currency
			}
		}
		if _, listed := b.balances[wallet]; !listed && wallet.currency != "" {
			b.balances[wallet] = 0
			walletUsers, currencies = append(walletUsers, string(n.user)), append(currencies, string(wallet.currency))
		}
		if _, listed := b.holdings[held]; !listed && held.item != "" {
			b.holdings[held] = holding{}
			holders, items = append(holders, string(n.user)), append(items, string(held.item))
		}
	}
	if len(currencies) > 0 {
		tx.Queue(loadWalletsSQL, walletUsers, currencies).Query(b.scanWallets)
	}
	if len(items) > 0 {
		tx.Queue(loadHoldingsSQL, holders, items).Query(b.scanHoldings)
	}
}

func (b *book) scanItems(rows pgx.Rows) error {
	var item stockedItem
	_, err := pgx.ForEachRow(rows, append(item.fields(), &item.remaining), func() error {
		loaded := item
		b.items[item.ID] = &loaded
		return nil
	})
	return err
}

func (b *book) scanRefunded(rows pgx.Rows) error {
	var id EntryID
	_, err := pgx.ForEachRow(rows, []any{&id}, func() error {
		b.refunded[id] = true
		return nil
	})
	return err
}

func (b *book) scanWallets(rows pgx.Rows) error {
	var key walletKey
	var balance Amount
	_, err := pgx.ForEachRow(rows, []any{&key.user, &key.currency, &balance}, func() error {
		b.balances[key] = balance
		return nil
	})
	return err
}

func (b *book) scanHoldings(rows pgx.Rows) error {
	var key holdingKey
	var held holding
	_, err := pgx.ForEachRow(rows, []any{&key.user, &key.item, &held.quantity, &held.bought}, func() error {
		b.holdings[key] = held
		return nil
	})
	return err
}
