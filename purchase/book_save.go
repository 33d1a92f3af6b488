package purchase

import (
	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/txretry"
)

// None of these searches for a row, since a search takes predicate locks.
const (
	saveWalletsSQL = `
UPDATE wallets SET balance = saved.balance FROM unnest($1::tid[], $2::bigint[]) AS saved (address, balance)
WHERE wallets.ctid = saved.address`

	saveHoldingsSQL = `
INSERT INTO inventory (user_id, item_id, quantity, bought) SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[])
ON CONFLICT (user_id, item_id) DO UPDATE SET quantity = excluded.quantity, bought = excluded.bought`

	addHoldingsSQL = `
INSERT INTO inventory AS held (user_id, item_id, quantity, bought) SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[])
ON CONFLICT (user_id, item_id) DO UPDATE SET quantity = held.quantity + excluded.quantity, bought = held.bought + excluded.bought`

	saveEntriesSQL = `
INSERT INTO ledger (entry_id, kind, user_id, currency, amount, balance, item_id, quantity,
                    refund_of, campaign_id, reason, trace_id, seq, created_at, attempts)
SELECT *, $14::timestamptz, $15::smallint
FROM unnest($1::uuid[], $2::text[]::entry_kind[], $3::text[], $4::text[], $5::bigint[], $6::bigint[], $7::text[], $8::bigint[],
            $9::uuid[], $10::text[], $11::text[], $12::text[], $13::bigint[])`

	savePinsSQL = `
INSERT INTO outcomes (key_hash, fingerprint, entry_id, code, detail, refused_at)
SELECT *, CASE WHEN entry_id IS NULL THEN now() END
FROM unnest($1::uuid[], $2::bigint[], $3::uuid[], $4::text[], $5::text[]) AS pin (key_hash, fingerprint, entry_id, code, detail)`
)

// save queues all that the book decided. It travels with COMMIT.
func (b *book) save(tx *txretry.Tx) error {
	b.savePins(tx)
	b.saveWallets(tx)
	b.saveHoldings(tx)
	b.saveEntries(tx)
	b.saveSold(tx)
	return outbox.Append(tx, b.events...)
}

func (b *book) saveWallets(tx *txretry.Tx) {
	var rows columns.Table
	saved := make(map[walletKey]bool, len(b.entries))
	for i := range b.entries {
		key := walletKey{b.entries[i].User, b.entries[i].Currency}
		if key.currency != "" && !saved[key] {
			saved[key] = true
			rows.Row().TID(b.wallets[key].row).Int(int64(b.wallets[key].balance))
		}
	}
	rows.Queue(tx, saveWalletsSQL)
}

func (b *book) saveHoldings(tx *txretry.Tx) {
	var seen, unseen columns.Table
	saved := make(map[holdingKey]bool, len(b.entries))
	for i := range b.entries {
		key := holdingKey{b.entries[i].User, b.entries[i].Item}
		if key.item == "" || saved[key] {
			continue
		}
		saved[key] = true
		held, rows := b.holdings[key], &unseen
		if held.seen {
			rows = &seen
		}
		rows.Row().Text(string(key.user)).Text(string(key.item)).Int(int64(held.quantity)).Int(int64(held.bought))
	}
	seen.Queue(tx, saveHoldingsSQL)
	unseen.Queue(tx, addHoldingsSQL)
}

func (b *book) saveEntries(tx *txretry.Tx) {
	var rows columns.Table
	for i := range b.entries {
		e := &b.entries[i]
		rows.Row().UUID(e.ID).Text(string(e.Kind)).Text(string(e.User)).
			Text(string(e.Currency)).Int(int64(e.Amount)).Int(int64(e.Balance)).
			Text(string(e.Item)).Int(int64(e.Quantity)).
			UUID(e.RefundOf).Text(string(e.Campaign)).Text(e.Reason).Text(e.TraceID).Int(b.seqs[i])
	}
	rows.Queue(tx, saveEntriesSQL, b.now, tx.Attempt())
}

func (b *book) savePins(tx *txretry.Tx) {
	var rows columns.Table
	for hash, pinned := range b.pins {
		var refusal problem.Error
		if pinned.outcome.Refusal != nil {
			refusal = *pinned.outcome.Refusal
		}
		rows.Row().UUID(hash).Int(pinned.fingerprint).UUID(pinned.outcome.Entry.ID).Text(string(refusal.Code)).Text(refusal.Detail)
	}
	rows.Queue(tx, savePinsSQL)
}
