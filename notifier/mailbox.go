package notifier

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/purchase"
)

// MailID names a mail. It has the form of a ledger entry's id, and sorts by time.
type MailID = purchase.EntryID

// A Mail is one message in a player's mailbox.
type Mail struct {
	ID         MailID           `json:"mail_id"`
	Subject    string           `json:"subject"`
	Body       string           `json:"body"`
	CreatedAt  time.Time        `json:"created_at"`
	PurchaseID purchase.EntryID `json:"purchase_id,omitzero"`
}

// Mailbox returns up to limit of a user's mails, newest first, from before the
// given one. The zero id starts at the newest.
func Mailbox(ctx context.Context, pool *pgxpool.Pool, user purchase.UserID, before MailID, limit int) ([]Mail, error) {
	rows, _ := pool.Query(ctx, `
		SELECT mail_id, subject, body, created_at, purchase_id FROM mailbox
		WHERE user_id = $1 AND mail_id < coalesce($2::uuid, 'ffffffff-ffff-ffff-ffff-ffffffffffff')
		ORDER BY mail_id DESC LIMIT $3`, user, before, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Mail])
}
