package main

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/purchase"
)

var (
	errNoItem    = errors.New("no such item")
	errKeyReused = errors.New("this key was used for another request")
)

type order struct {
	User     string `json:"user_id"`
	Item     string `json:"item_id"`
	Quantity int64  `json:"quantity"`
	key      string
}

// A pin is an order's row in outcomes.
type pin struct {
	keyHash     [16]byte
	fingerprint int64
}

func (o order) pin() pin {
	key, meaning := sha256.Sum256([]byte(o.User+"\x00"+o.key)), sha256.Sum256(fmt.Append(nil, o.Item, "\x00", o.Quantity))
	return pin{[16]byte(key[:16]), int64(binary.BigEndian.Uint64(meaning[:]))}
}

type receipt struct {
	ID        purchase.EntryID `json:"purchase_id"`
	User      string           `json:"user_id"`
	Item      string           `json:"item_id"`
	Quantity  int64            `json:"quantity"`
	Currency  string           `json:"currency"`
	Total     int64            `json:"total"`
	Balance   int64            `json:"balance,omitzero"`
	CreatedAt time.Time        `json:"created_at"`
}

type outcome struct {
	receipt  receipt
	refusal  string
	replayed bool
}

type shop struct {
	pool         *pgxpool.Pool
	isolation    pgx.TxIsoLevel
	firstBackoff time.Duration
	enqueue      enqueuer
}

// buy leaves funds, stock and repeated keys to the tables' constraints, so that
// no lock is held across a round trip and a new key costs no look-up.
func (s *shop) buy(ctx context.Context, wanted order) (outcome, error) {
	policy := backoff.NewExponentialBackOff(backoff.WithInitialInterval(s.firstBackoff),
		backoff.WithMaxInterval(250*time.Millisecond), backoff.WithMaxElapsedTime(10*time.Second))
	pinned := wanted.pin()
	return backoff.RetryWithData(func() (outcome, error) {
		result, err := s.attempt(ctx, wanted, pinned)
		var failure *pgconn.PgError
		if errors.As(err, &failure) {
			switch {
			case failure.Code == "40001" || failure.Code == "40P01":
				return result, err
			case failure.ConstraintName == "one_outcome_per_key":
				result, err = s.replay(ctx, pinned)
			case failure.ConstraintName == "stock_never_exceeded":
				result.refusal, err = "sold_out", nil
			case failure.ConstraintName == "balance_in_range" || failure.ColumnName == "balance":
				result.refusal, err = "insufficient_funds", nil
			}
		}
		if result.refusal != "" && !result.replayed {
			result, err = s.refuse(ctx, pinned, result.refusal)
		}
		return result, backoff.Permanent(err)
	}, backoff.WithContext(policy, ctx))
}

const (
	itemSQL = `
SELECT name, price, currency, contents, stock IS NOT NULL,
       active AND coalesce(sale_starts_at <= now(), true) AND coalesce(now() < sale_ends_at, true)
FROM items WHERE item_id = $1`

	pinSQL = `INSERT INTO outcomes (key_hash, fingerprint, entry_id, code, detail) VALUES ($1, $2, $3, '', '')`

	grantSQL = `
INSERT INTO inventory AS held (user_id, item_id, quantity, bought) VALUES ($1, $2, $3, $3)
ON CONFLICT (user_id, item_id) DO UPDATE SET quantity = held.quantity + $3, bought = held.bought + $3`

	paySQL = `
WITH paid AS (
    UPDATE wallets SET balance = balance - $4, last_seq = last_seq + 1 WHERE user_id = $2 AND currency = $3 RETURNING balance, last_seq)
INSERT INTO ledger (entry_id, user_id, currency, amount, balance, seq, item_id, quantity, created_at, kind)
VALUES ($1, $2, $3, -$4::bigint, (SELECT balance FROM paid), coalesce((SELECT last_seq FROM paid), 0), $5, $6, $7, 'purchase')
RETURNING balance`

	// A bundle takes as many statements as a plain item. Its goods come sorted, so that buyers cannot deadlock.
	grantBundleSQL = `
INSERT INTO inventory AS held (user_id, item_id, quantity) SELECT $1::text, unnest($2::text[]), unnest($3::bigint[])
ON CONFLICT (user_id, item_id) DO UPDATE SET quantity = held.quantity + excluded.quantity`

	payBundleSQL = `
WITH paid AS (
    UPDATE wallets SET balance = balance - $4, last_seq = last_seq + 1 WHERE user_id = $2 AND currency = $3 RETURNING balance, last_seq),
rest AS (
    INSERT INTO ledger (entry_id, operation_id, user_id, currency, amount, balance, seq, item_id, quantity, created_at, kind)
    SELECT unnest($10::uuid[]), $1, $2, '', 0, 0, last_seq, unnest(($8::text[])[2:]), unnest(($9::bigint[])[2:]), $7, 'purchase' FROM paid)
INSERT INTO ledger (entry_id, user_id, currency, amount, balance, seq, bundle_id, bundles, created_at, item_id, quantity, kind)
VALUES ($1, $2, $3, -$4::bigint, (SELECT balance FROM paid), coalesce((SELECT last_seq FROM paid), 0), $5, $6, $7, $8[1], $9[1], 'purchase')
RETURNING balance`

	takeStockSQL = `UPDATE items SET sold = sold + $2::bigint WHERE item_id = $1`
)

// attempt takes three round trips: BEGIN with the item, the queue's own insert,
// and all the writes with COMMIT. The hottest row comes last.
func (s *shop) attempt(ctx context.Context, wanted order, pinned pin) (result outcome, err error) {
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return result, err
	}
	defer func() {
		if conn.Conn().PgConn().TxStatus() != 'I' {
			_, _ = conn.Exec(ctx, "ROLLBACK") // failing that, Release discards the connection
		}
		conn.Release()
	}()
	sold := sale{Receipt: receipt{
		ID: purchase.EntryID(uuid.Must(uuid.NewV7())), User: wanted.User, Item: wanted.Item, Quantity: wanted.Quantity, CreatedAt: time.Now().UTC().Truncate(time.Microsecond),
	}}
	r := &sold.Receipt
	var price int64
	var limited, onSale bool
	var contents *purchase.Goods
	var reads, writes pgx.Batch
	reads.BeginTx(pgx.TxOptions{IsoLevel: s.isolation})
	reads.Queue(itemSQL, r.Item).QueryRow(func(row pgx.Row) error {
		return row.Scan(&sold.ItemName, &price, &r.Currency, &contents, &limited, &onSale)
	})
	begun := conn.Conn().SendBatch(ctx, &reads)
	switch err := begun.Close(); {
	case errors.Is(err, pgx.ErrNoRows):
		return result, errNoItem
	case err != nil:
		return result, err
	case !onSale:
		return outcome{refusal: "not_on_sale"}, nil
	case price > purchase.MaxWhole/r.Quantity:
		return outcome{refusal: "insufficient_funds"}, nil
	}
	r.Total = price * r.Quantity
	if err := s.enqueue(ctx, begun.Tx(), sold); err != nil {
		return result, err
	}
	writes.Queue(pinSQL, pinned.keyHash, pinned.fingerprint, r.ID)
	queueTrade(&writes, r, contents).QueryRow(func(row pgx.Row) error { return row.Scan(&r.Balance) })
	if limited {
		writes.Queue(takeStockSQL, r.Item, r.Quantity)
	}
	writes.Queue("COMMIT")
	err = conn.SendBatch(ctx, &writes).Close()
	return outcome{receipt: *r}, err
}

// queueTrade queues the goods and then the payment, which returns the balance.
func queueTrade(writes *pgx.Batch, r *receipt, contents *purchase.Goods) *pgx.QueuedQuery {
	if contents == nil {
		writes.Queue(grantSQL, r.User, r.Item, r.Quantity)
		return writes.Queue(paySQL, r.ID, r.User, r.Currency, r.Total, r.Item, r.Quantity, r.CreatedAt)
	}
	var items []string
	var quantities []int64
	var further [][16]byte
	for i, line := range contents.Lines() {
		if items, quantities = append(items, string(line.Item)), append(quantities, int64(line.Change)*r.Quantity); i > 0 {
			further = append(further, r.ID.Plus(i))
		}
	}
	writes.Queue(grantBundleSQL, r.User, items, quantities)
	return writes.Queue(payBundleSQL, r.ID, r.User, r.Currency, r.Total, r.Item, r.Quantity, r.CreatedAt, items, quantities, further)
}

// refuse pins a refusal, unless the key has an outcome already.
func (s *shop) refuse(ctx context.Context, pinned pin, code string) (outcome, error) {
	tag, err := s.pool.Exec(ctx, `
		INSERT INTO outcomes (key_hash, fingerprint, refused_at, code, detail) VALUES ($1, $2, now(), $3, '')
		ON CONFLICT DO NOTHING`, pinned.keyHash, pinned.fingerprint, code)
	if err == nil && tag.RowsAffected() == 0 {
		return s.replay(ctx, pinned)
	}
	return outcome{refusal: code}, err
}

func (s *shop) replay(ctx context.Context, pinned pin) (outcome, error) {
	first := outcome{replayed: true}
	r := &first.receipt
	var fingerprint int64
	err := s.pool.QueryRow(ctx, `SELECT fingerprint, code, entry_id FROM outcomes WHERE key_hash = $1`, pinned.keyHash).
		Scan(&fingerprint, &first.refusal, &r.ID)
	switch {
	case err == nil && fingerprint != pinned.fingerprint:
		err = errKeyReused
	case err == nil && first.refusal == "":
		err = s.pool.QueryRow(ctx, `
			SELECT user_id, coalesce(bundle_id, item_id), coalesce(bundles, quantity), currency, -amount, balance, created_at FROM ledger WHERE entry_id = $1`, r.ID).
			Scan(&r.User, &r.Item, &r.Quantity, &r.Currency, &r.Total, &r.Balance, &r.CreatedAt)
		r.CreatedAt = r.CreatedAt.UTC()
	}
	return first, err
}
