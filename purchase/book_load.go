package purchase

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/txretry"
)

// Users' rows are read through upserts, never SELECT. An upsert locks exactly
// its row, whereas a SELECT's predicate locks cover index pages and make groups
// of unrelated users conflict. Sorting keeps two groups from deadlocking.
const (
	// Its columns are those that scanWallets reads.
	takeWalletSQL = `
ON CONFLICT (user_id, currency) DO UPDATE SET last_seq = wallets.last_seq + excluded.last_seq
RETURNING user_id, currency, coalesce(balance, 0), last_seq, ctid, clock_timestamp()`

	// It also reserves a number for each entry that the user may get.
	lockUsersSQL = `
INSERT INTO wallets (user_id, currency, last_seq) SELECT unnest($1::text[]), '` + string(DefaultCurrency) + `', unnest($2::bigint[])` + takeWalletSQL

	loadWalletsSQL = `
INSERT INTO wallets (user_id, currency) SELECT * FROM unnest($1::text[], $2::text[])` + takeWalletSQL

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

// A manner says how to load a book.
type manner struct {
	// patience is the longest wait for a row that another transaction holds; zero is no limit.
	patience time.Duration
	// keysChecked says that the keys were looked up, and none was pinned.
	keysChecked bool
	// allHoldings reads every holding. Otherwise one that can only grow, with no
	// per-user limit, is added to unseen, and a constraint catches an overflow.
	allHoldings bool
}

// loadBook locks the users and reads what the needs name. For purchases in the
// default currency, of items with no per-user limit, that is one round trip.
func loadBook(ctx context.Context, tx *txretry.Tx, needs []need, how manner) (*book, error) {
	b := newBook(len(needs))
	var traded []string
	var refunds []EntryID
	for _, n := range needs {
		b.unusedSeqs[n.user]++
		if n.traded != "" && (len(traded) == 0 || traded[len(traded)-1] != string(n.traded)) {
			traded = append(traded, string(n.traded))
		}
		if n.refunded != (EntryID{}) {
			refunds = append(refunds, n.refunded)
		}
	}
	if how.patience > 0 {
		LimitLockWaits(tx, how.patience)
	}
	lockUsers(tx, b.unusedSeqs).Query(b.scanWallets)
	if len(refunds) > 0 {
		tx.Queue(`SELECT refund_of FROM ledger WHERE refund_of = ANY($1)`, refunds).Query(b.scanRefunded)
	}
	if len(traded) > 0 {
		tx.Queue(loadItemsSQL, traded).Query(b.scanItems)
	}
	if err := tx.Flush(ctx); err != nil {
		return nil, err
	}
	if !how.keysChecked && slices.ContainsFunc(traded, func(id string) bool { return b.items[ItemID(id)] == nil }) {
		return nil, errUntestedKey // the refusal of an unknown item is not pinned
	}
	b.queueHoldings(tx, needs, how.allHoldings)
	err := tx.Flush(ctx)
	b.ids = NewIDSeries(b.now)
	return b, err
}

func lockUsers(tx *txretry.Tx, seqs map[UserID]int64) *pgx.QueuedQuery {
	users, counts := make([]string, 0, len(seqs)), make([]int64, len(seqs))
	for user := range seqs {
		users = append(users, string(user))
	}
	slices.Sort(users)
	for i, user := range users {
		counts[i] = seqs[UserID(user)]
	}
	return tx.Queue(lockUsersSQL, users, counts)
}

// LockUsers orders the events that tx appends for these users with the shop's own.
func LockUsers(tx *txretry.Tx, users []UserID) {
	none := make(map[UserID]int64, len(users))
	for _, user := range users {
		none[user] = 0
	}
	lockUsers(tx, none)
}

// queueHoldings comes after the items, which name a purchase's wallet and limit.
func (b *book) queueHoldings(tx *txretry.Tx, needs []need, all bool) {
	var wallets, holdings columns.Table
	for _, n := range needs {
		pays, held := walletKey{n.user, n.currency}, holdingKey{n.user, n.held}
		mustSee := all || n.takesGoods
		if item, found := b.items[n.traded]; found {
			held.item, pays.currency = item.ID, cmp.Or(pays.currency, item.Currency)
			mustSee = mustSee || item.PerUserLimit != nil
		}
		if _, listed := b.wallets[pays]; !listed && pays.currency != "" {
			b.wallets[pays] = wallet{}
			wallets.Row().Text(string(n.user)).Text(string(pays.currency))
		}
		if mustSee && held.item != "" && !b.holdings[held].seen {
			b.holdings[held] = holding{seen: true}
			holdings.Row().Text(string(n.user)).Text(string(held.item))
		}
	}
	if rows := wallets.Args(); len(rows) > 0 {
		tx.Queue(loadWalletsSQL, rows...).Query(b.scanWallets)
	}
	if rows := holdings.Args(); len(rows) > 0 {
		tx.Queue(loadHoldingsSQL, rows...).Query(b.scanHoldings)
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

// scanWallets also keeps the time at which the last lock was taken, so that a
// user's entries never go back in time.
func (b *book) scanWallets(rows pgx.Rows) error {
	var (
		user, currency string
		balance, seq   int64
		row            pgtype.TID
	)
	_, err := pgx.ForEachRow(rows, []any{&user, &currency, &balance, &seq, &row, &b.now}, func() error {
		b.wallets[walletKey{UserID(user), Currency(currency)}] = wallet{balance: Amount(balance), lastSeq: seq, row: row}
		return nil
	})
	return err
}

func (b *book) scanHoldings(rows pgx.Rows) error {
	var key holdingKey
	held := holding{seen: true}
	_, err := pgx.ForEachRow(rows, []any{&key.user, &key.item, &held.quantity, &held.bought}, func() error {
		b.holdings[key] = held
		return nil
	})
	return err
}
