package purchase

import (
	"github.com/go-json-experiment/json"

	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/txretry"
)

// None of these searches for a row, since a search takes predicate locks.
// In their arguments, -1 and the empty text stand for NULL.
const (
	saveOutcomesSQL = `
INSERT INTO outcomes (key_hash, fingerprint, entry_id, code, detail, fields, refused_user, refused_at)
SELECT key_hash, fingerprint, entry_id, code, detail, nullif(fields, '')::jsonb, nullif(refused_user, ''), CASE WHEN entry_id IS NULL THEN now() END
FROM unnest($1::uuid[], $2::bigint[], $3::uuid[], $4::text[], $5::text[], $6::text[], $7::text[])
     AS saved (key_hash, fingerprint, entry_id, code, detail, fields, refused_user)`

	saveWalletsSQL = `
UPDATE wallets SET balance = coalesce(nullif(saved.balance, -1), wallets.balance), last_seq = saved.last_seq
FROM unnest($1::tid[], $2::bigint[], $3::bigint[]) AS saved (address, balance, last_seq) WHERE wallets.ctid = saved.address`

	saveHoldingsSQL = `
UPDATE inventory SET quantity = saved.quantity, bought = saved.bought, bought_before = nullif(saved.before, 0), counted_since = saved.since
FROM unnest($1::tid[], $2::bigint[], $3::bigint[], $4::bigint[], $5::timestamptz[]) AS saved (address, quantity, bought, before, since)
WHERE inventory.ctid = saved.address`

	saveEntriesSQL = `
INSERT INTO ledger (entry_id, operation_id, kind, user_id, currency, amount, balance, item_id, quantity, held,
                    refund_of, campaign_id, actor, reason, trace_id, seq, more_entries, sales, no_receipt, created_at, attempts)
SELECT unnest($1::uuid[]), unnest($2::uuid[]), unnest($3::text[]::entry_kind[]), unnest($4::text[]),
       unnest($5::text[]), unnest($6::bigint[]), unnest($7::bigint[]), unnest($8::text[]), unnest($9::bigint[]), nullif(unnest($10::bigint[]), -1),
       unnest($11::uuid[]), unnest($12::text[]), unnest($13::text[]), unnest($14::text[]), unnest($15::text[]), unnest($16::bigint[]),
       nullif(unnest($17::bigint[]), 0), nullif(unnest($18::text[]), '')::jsonb, unnest($19::boolean[]), $20::timestamptz, $21::smallint`
)

// save queues all that the book decided. It travels with COMMIT.
func (b *book) save(tx *txretry.Tx) error {
	b.saveOutcomes(tx)
	if len(b.operations) == 0 {
		return nil
	}
	b.saveAccounts(tx)
	b.saveEntries(tx)
	b.saveStock(tx)
	for _, record := range b.records {
		record(tx)
	}
	tx.Queue(`INSERT INTO ledger_commits (first_entry, last_entry) VALUES ($1, $2)`, b.operations[0].ID, b.operations[len(b.operations)-1].LastEntry())
	return outbox.AppendPacked(tx, b.events...)
}

func (b *book) saveOutcomes(tx *txretry.Tx) {
	var rows columns.Table
	for hash, stored := range b.stored {
		rows.Row().UUID(hash).Int(stored.fingerprint)
		if refusal := stored.Refusal; refusal != nil {
			rows.UUID(EntryID{}).Text(string(refusal.Code)).Text(refusal.Detail).Text(jsonIf(refusal.Fields != nil, refusal.Fields)).Text(string(stored.user))
		} else {
			rows.UUID(stored.Operation.ID).Text("").Text("").Text("").Text("")
		}
	}
	rows.Queue(tx, saveOutcomesSQL)
}

func (b *book) saveAccounts(tx *txretry.Tx) {
	var wallets, holdings columns.Table
	for key, a := range b.accounts {
		switch {
		case !a.changed:
		case !key.IsMoney():
			holdings.Row().TID(a.row).Int(int64(a.balance)).Int(int64(a.bought)).Int(int64(a.boughtBefore)).Time(a.countedSince)
		case a.moved:
			wallets.Row().TID(a.row).Int(int64(a.balance)).Int(a.lastSeq)
		default:
			wallets.Row().TID(a.row).Int(-1).Int(a.lastSeq) // a wallet that never held money stays hidden
		}
	}
	wallets.Queue(tx, saveWalletsSQL)
	holdings.Queue(tx, saveHoldingsSQL)
}

func (b *book) saveEntries(tx *txretry.Tx) {
	var rows columns.Table
	for _, operation := range b.operations {
		for i, e := range operation.Entries() {
			held := int64(-1)
			if e.held != nil {
				held = int64(*e.held)
			}
			if i == 0 {
				e.Operation = EntryID{}
			}
			rows.Row().UUID(e.ID).UUID(e.Operation).Text(string(e.Kind)).Text(string(e.User)).
				Text(string(e.Currency)).Int(int64(e.Amount)).Int(int64(e.Balance)).Text(string(e.Item)).Int(int64(e.Quantity)).Int(held).
				UUID(e.RefundOf).Text(string(e.Campaign)).Text(string(e.Actor)).Text(e.Reason).Text(e.traceID).Int(e.seq).
				Int(int64(e.moreEntries)).Text(jsonIf(e.sales != nil, e.sales)).Bool(e.noReceipt)
		}
	}
	rows.Queue(tx, saveEntriesSQL, b.now, b.attempt)
}

// jsonIf is for values of this package, whose text has been checked, so it cannot fail.
func jsonIf[T any](present bool, value T) string {
	if !present {
		return ""
	}
	text, _ := json.Marshal(value, json.Deterministic(true))
	return string(text)
}
