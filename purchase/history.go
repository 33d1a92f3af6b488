package purchase

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/problem"
)

// EntryColumns lists the ledger's columns as [ScanEntry] reads them.
const EntryColumns = `entry_id, kind::text, user_id, currency, amount, balance, item_id, quantity,
refund_of, campaign_id, reason, created_at, attempts, trace_id`

// ScanEntry reads a row of [EntryColumns].
func ScanEntry(row pgx.CollectableRow) (e Entry, err error) {
	err = row.Scan(&e.ID, &e.Kind, &e.User, &e.Currency, &e.Amount, &e.Balance, &e.Item, &e.Quantity,
		&e.RefundOf, &e.Campaign, &e.Reason, &e.CreatedAt, &e.Attempts, &e.TraceID)
	return e, err
}

func (s *Shop) entries(ctx context.Context, clauses string, args ...any) ([]Entry, error) {
	rows, _ := s.reads.Query(ctx, `SELECT `+EntryColumns+` FROM ledger `+clauses, args...)
	return pgx.CollectRows(rows, ScanEntry)
}

// Purchase returns a purchase's entry.
func (s *Shop) Purchase(ctx context.Context, id EntryID) (Entry, error) {
	found, err := s.entries(ctx, `WHERE entry_id = $1`, id)
	if err != nil {
		return Entry{}, err
	}
	if len(found) == 0 || found[0].Kind != KindPurchase {
		return Entry{}, problem.New(problem.PurchaseNotFound, "there is no purchase with this id")
	}
	return found[0], nil
}

// OutcomeOf returns what a user's key is pinned to, if anything.
func (s *Shop) OutcomeOf(ctx context.Context, user UserID, key Key) (outcome Outcome, found bool, err error) {
	hash := hashKey(user, key)
	pins, err := s.readPins(ctx, []keyHash{hash})
	first, found := pins[hash]
	return first.outcome, found, err
}

// Refunds returns the refunds of the purchases that have one, by purchase id.
func (s *Shop) Refunds(ctx context.Context, purchases ...Entry) (map[EntryID]Entry, error) {
	ids := make([]EntryID, len(purchases))
	for i := range purchases {
		ids[i] = purchases[i].ID
	}
	found, err := s.entries(ctx, `WHERE refund_of = ANY($1)`, ids)
	refunds := make(map[EntryID]Entry, len(found))
	for _, refund := range found {
		refunds[refund.RefundOf] = refund
	}
	return refunds, err
}

// A page continues below the entry that $2 names, or from the top if it is NULL.
// ledger_by_user keeps the order only by runs of 16, so one run more is read.
const historySQL = `
SELECT ` + EntryColumns + `
FROM (SELECT coalesce((SELECT seq FROM ledger WHERE entry_id = $2), 9223372036854775807) AS bound OFFSET 0) cursor,
     unnest(coalesce($4::text[]::entry_kind[], enum_range(NULL::entry_kind))) AS wanted,
     LATERAL (SELECT * FROM ledger WHERE user_id = $1 AND kind = wanted AND seq / 16 <= bound / 16 AND seq < bound
              ORDER BY seq / 16 DESC LIMIT $3::bigint + 16) newest
ORDER BY seq DESC LIMIT $3`

// history takes nil kinds to mean all.
func (s *Shop) history(ctx context.Context, user UserID, kinds []Kind, before EntryID, limit int) ([]Entry, error) {
	rows, _ := s.reads.Query(ctx, historySQL, user, before, limit, kinds)
	return pgx.CollectRows(rows, ScanEntry)
}

// Purchases returns up to limit of a user's purchases, newest first, from
// before the given one. The zero id starts at the newest.
func (s *Shop) Purchases(ctx context.Context, user UserID, before EntryID, limit int) ([]Entry, error) {
	return s.history(ctx, user, []Kind{KindPurchase}, before, limit)
}

// Ledger is [Shop.Purchases] for entries of every kind.
func (s *Shop) Ledger(ctx context.Context, user UserID, before EntryID, limit int) ([]Entry, error) {
	return s.history(ctx, user, nil, before, limit)
}

// EntriesBetween returns up to limit entries of all users with ids above after
// and below before, oldest first. [FirstIDAt] makes bounds from times.
func (s *Shop) EntriesBetween(ctx context.Context, after, before EntryID, limit int) ([]Entry, error) {
	return s.entries(ctx, `WHERE entry_id > $1 AND entry_id < $2 ORDER BY entry_id LIMIT $3`, after, before, limit)
}

// Balances returns what a user has of each currency that they ever held.
func (s *Shop) Balances(ctx context.Context, user UserID) (map[Currency]Amount, error) {
	rows, _ := s.reads.Query(ctx, `SELECT currency, balance FROM wallets WHERE user_id = $1 AND balance IS NOT NULL`, user)
	var currency Currency
	var balance Amount
	balances := map[Currency]Amount{}
	_, err := pgx.ForEachRow(rows, []any{&currency, &balance}, func() error {
		balances[currency] = balance
		return nil
	})
	return balances, err
}

// A Stack is how many of one item a user has.
type Stack struct {
	Item     ItemID   `json:"item_id"`
	Quantity Quantity `json:"quantity"`
}

// Inventory returns up to limit of a user's stacks with item ids above after, in order of id.
func (s *Shop) Inventory(ctx context.Context, user UserID, after ItemID, limit int) ([]Stack, error) {
	rows, _ := s.reads.Query(ctx, `
		SELECT item_id, quantity FROM inventory WHERE user_id = $1 AND item_id > $2 AND quantity > 0
		ORDER BY item_id LIMIT $3`, user, after, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Stack])
}
