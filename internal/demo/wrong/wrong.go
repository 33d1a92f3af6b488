// Package wrong holds the designs that the demo shows failing. Do not copy them.
package wrong

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
)

// Effects stands for a mail server and a metrics client: no rollback reaches them.
type Effects interface {
	MailAndCount(ctx context.Context, user string) error
}

// A Shop sells one item.
type Shop struct {
	Pool    *pgxpool.Pool
	Effects Effects
	Item    string
	Price   int64
	Options []txretry.Option
}

// BuyWithEffectsInLoop sends a mail for every attempt, those that roll back included.
func (s Shop) BuyWithEffectsInLoop(ctx context.Context, user string) error {
	_, err := txretry.Run(ctx, s.Pool, func(ctx context.Context, tx *txretry.Tx) (bool, error) {
		if paid, err := s.pay(ctx, tx, user); !paid {
			return false, err
		}
		//retrycheck:ignore this is the bug that the demo measures
		return true, s.Effects.MailAndCount(ctx, user)
	}, s.Options...)
	return err
}

// BuyWithEffectsAfterCommit sends no mail if the process dies just after COMMIT.
func (s Shop) BuyWithEffectsAfterCommit(ctx context.Context, user string) error {
	paid, err := txretry.Run(ctx, s.Pool, func(ctx context.Context, tx *txretry.Tx) (bool, error) {
		return s.pay(ctx, tx, user)
	}, s.Options...)
	if !paid {
		return err
	}
	return s.Effects.MailAndCount(ctx, user)
}

// pay is sound. Its writes travel with COMMIT, which is where a conflict shows.
func (s Shop) pay(ctx context.Context, tx *txretry.Tx, user string) (paid bool, err error) {
	var balance int64
	err = tx.QueryRow(ctx, `SELECT balance FROM wallets WHERE user_id = $1`, user).Scan(&balance)
	if err != nil || balance < s.Price {
		return false, err
	}
	tx.Queue(`UPDATE wallets SET balance = $2 WHERE user_id = $1`, user, balance-s.Price)
	tx.Queue(`
		INSERT INTO ledger (entry_id, created_at, kind, user_id, item_id, quantity, currency, amount, balance, attempts, campaign_id, reason, trace_id, seq, actor)
		VALUES (gen_random_uuid(), now(), 'purchase', $1, $2, 1, 'gold', $3, $4, $5, '', '', '', 1, '')`,
		user, s.Item, -s.Price, balance-s.Price, tx.Attempt())
	return true, nil
}

// SendBatch marks a batch as sent at its end, so a second try starts from the top.
func SendBatch(ctx context.Context, pool *pgxpool.Pool, batch string, users []string, reward func(context.Context, string) error) error {
	var sent bool
	err := pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM sent_batches WHERE batch = $1)`, batch).Scan(&sent)
	if err != nil || sent {
		return err
	}
	for _, user := range users {
		if err := reward(ctx, user); err != nil {
			return err
		}
	}
	_, err = pool.Exec(ctx, `INSERT INTO sent_batches VALUES ($1)`, batch)
	return err
}
