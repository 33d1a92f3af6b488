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

	// The rest is set in a campaign's mail only.
	CampaignID  purchase.CampaignID `json:"campaign_id,omitzero"`
	Reward      *purchase.Goods     `json:"reward,omitzero"`
	RewardState RewardState         `json:"reward_state,omitzero"`
	ExpiresAt   *time.Time          `json:"expires_at,omitzero"`
}

// RewardState is what has become of a mail's reward: granted, claimable,
// claimed, recalled or expired.
type RewardState string

// Mailbox returns up to limit of a user's mails, newest first, from before the
// given one. The zero id starts at the newest.
func Mailbox(ctx context.Context, pool *pgxpool.Pool, user purchase.UserID, before MailID, limit int) ([]Mail, error) {
	rows, _ := pool.Query(ctx, `
		SELECT mail_id, coalesce(m.subject, c.subject), coalesce(m.body, c.body), m.created_at, purchase_id,
		       coalesce(m.campaign_id, ''), reward,
		       CASE WHEN delivery IS NULL THEN ''
		            WHEN delivery = 'grant' THEN 'granted'
		            WHEN (SELECT claimed_at IS NOT NULL FROM campaign_deliveries d
		                  WHERE d.campaign_id = m.campaign_id AND d.user_id = m.user_id) THEN 'claimed'
		            WHEN state = 'cancelled' THEN 'recalled'
		            WHEN expires_at <= now() THEN 'expired'
		            ELSE 'claimable' END,
		       expires_at
		FROM mailbox m LEFT JOIN campaigns c USING (campaign_id)
		WHERE user_id = $1 AND mail_id < coalesce($2::uuid, 'ffffffff-ffff-ffff-ffff-ffffffffffff')
		ORDER BY mail_id DESC LIMIT $3`, user, before, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Mail])
}
