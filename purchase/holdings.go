package purchase

import (
	"context"

	"github.com/jackc/pgx/v5"
)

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
