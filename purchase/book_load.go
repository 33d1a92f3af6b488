package purchase

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/txretry"
)

// Rows that buyers write are read through upserts, never SELECT. An upsert locks
// exactly its row. A SELECT's predicate locks cover index pages, so unrelated groups
// would conflict; and on a busy row it is cancelled whenever another serializable
// writer stays open on the server, even in another database.
const (
	takeWalletsSQL = `
INSERT INTO wallets (user_id, currency) SELECT * FROM unnest($1::text[], $2::text[])
ON CONFLICT (user_id, currency) DO UPDATE SET last_seq = wallets.last_seq
RETURNING user_id, currency, ctid, coalesce(balance, 0), last_seq, clock_timestamp()`

	takeHoldingsSQL = `
INSERT INTO inventory (user_id, item_id) SELECT * FROM unnest($1::text[], $2::text[])
ON CONFLICT (user_id, item_id) DO UPDATE SET quantity = inventory.quantity
RETURNING user_id, item_id, ctid, quantity, bought, coalesce(bought_before, 0), counted_since`

	takeStockSQL = `
INSERT INTO stock (item_id) SELECT unnest($1::text[]) ON CONFLICT (item_id) DO UPDATE SET sold = stock.sold
RETURNING item_id, ctid, least(sold, 9007199254740991)::bigint`
)

// loadBook locks and reads the rows that the requests need. That takes one round
// trip if the cached terms are whole and still current, which it checks.
func loadBook(ctx context.Context, tx *txretry.Tx, requests []keyedRequest, cached *terms) (b *book, err error) {
	b = newBook(len(requests))
	b.attempt, b.terms = tx.Attempt(), cached
	current := false
	if !cached.partial {
		cached.queueCheck(tx, &current)
		b.queueRows(tx, requests)
		err = tx.Flush(ctx)
	}
	if err == nil && !current {
		if b.terms, err = readTerms(ctx, tx, itemsOf(requests)); err == nil {
			b.queueRows(tx, requests)
			err = tx.Flush(ctx)
		}
	}
	b.ids = NewIDSeries(b.now)
	return b, err
}

// needs collects the rows that a book lacks.
type needs struct {
	book *book
	user UserID // whose request is adding its rows

	wallets, holdings columns.Table
	stocks            []string
	refunded          []EntryID
}

// queueRows takes users first and stock last, each in sorted order, so that two
// groups cannot deadlock. A user's lock covers their other rows.
func (b *book) queueRows(tx *txretry.Tx, requests []keyedRequest) {
	n := needs{book: b}
	users := make([]UserID, len(requests))
	for i, request := range requests {
		users[i] = request.User
	}
	slices.Sort(users)
	for _, n.user = range users {
		n.account(Asset{Currency: DefaultCurrency})
	}
	for _, request := range requests {
		n.user = request.User
		request.Command.needs(&n)
	}
	if rows := n.wallets.Args(); len(rows) > 0 {
		tx.Queue(takeWalletsSQL, rows...).Query(b.scanWallets)
	}
	if rows := n.holdings.Args(); len(rows) > 0 {
		tx.Queue(takeHoldingsSQL, rows...).Query(b.scanHoldings)
	}
	if len(n.refunded) > 0 {
		tx.Queue(refundsSQL, n.refunded).Query(b.scanRefunds)
	}
	if len(n.stocks) > 0 {
		slices.Sort(n.stocks)
		statement := tx.Queue(takeStockSQL, n.stocks)
		statement.Query(b.scanStocks)
		blameTimeoutOn(errStockLocked, statement)
	}
}

func (n *needs) account(asset Asset) {
	key := accountKey{n.user, asset}
	if n.book.accounts[key] != nil {
		return
	}
	n.book.accounts[key] = &account{}
	if asset.IsMoney() {
		n.wallets.Row().Text(string(n.user)).Text(string(asset.Currency))
	} else {
		n.holdings.Row().Text(string(n.user)).Text(string(asset.Item))
	}
}

// lines adds the accounts that the lines name or, for a currency that spends others, those.
func (n *needs) lines(lines []Line) {
	for _, line := range lines {
		spends := n.book.terms.currencies[line.Currency]
		if spends == nil {
			n.account(line.Asset)
		}
		for _, currency := range spends {
			n.account(Asset{Currency: currency})
		}
	}
}

// sale adds the rows that count an item's sales.
func (n *needs) sale(id ItemID) {
	n.account(Asset{Item: id})
	if item := n.book.terms.items[id]; item != nil && item.Stock != nil && n.book.stocks[id] == nil {
		n.book.stocks[id], n.stocks = &stock{}, append(n.stocks, string(id))
	}
}

func (n *needs) refundsOf(purchase EntryID) {
	if _, listed := n.book.refunds[purchase]; !listed {
		n.book.refunds[purchase], n.refunded = nil, append(n.refunded, purchase)
	}
}

// scanWallets also keeps the time at which the last lock was taken, so that a
// user's entries never go back in time.
func (b *book) scanWallets(rows pgx.Rows) error {
	var (
		user, currency string
		row            pgtype.TID
		balance, seq   int64
	)
	_, err := pgx.ForEachRow(rows, []any{&user, &currency, &row, &balance, &seq, &b.now}, func() error {
		*b.account(UserID(user), Asset{Currency: Currency(currency)}) = account{row: row, balance: Amount(balance), lastSeq: seq}
		return nil
	})
	return err
}

func (b *book) scanHoldings(rows pgx.Rows) error {
	var (
		user, item           string
		row                  pgtype.TID
		held, bought, before int64
		since                pgtype.Timestamptz
	)
	_, err := pgx.ForEachRow(rows, []any{&user, &item, &row, &held, &bought, &before, &since}, func() error {
		*b.account(UserID(user), Asset{Item: ItemID(item)}) = account{
			row: row, balance: Amount(held), purchaseCount: purchaseCount{Quantity(bought), Quantity(before), since.Time},
		}
		return nil
	})
	return err
}

func (b *book) scanStocks(rows pgx.Rows) error {
	var (
		item  ItemID
		found stock
	)
	_, err := pgx.ForEachRow(rows, []any{&item, &found.row, &found.sold}, func() error {
		*b.stocks[item] = found
		return nil
	})
	return err
}

func (b *book) scanRefunds(rows pgx.Rows) error {
	entries, err := pgx.CollectRows(rows, scanEntry)
	for _, refund := range assemble(entries) {
		b.refunds[refund.RefundOf] = append(b.refunds[refund.RefundOf], refund)
	}
	return err
}
