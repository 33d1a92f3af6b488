package campaign

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/purchase"
)

const (
	granted notifier.RewardState = "granted"
	claimed notifier.RewardState = "claimed"
)

// The campaigns $2, each with the marker of user $1, and what has become of that user's reward.
const (
	lettersSQL = `
FROM campaign_terms c LEFT JOIN LATERAL (
    SELECT claimed_at, share FROM campaign_deliveries d WHERE d.campaign_id = c.campaign_id AND d.user_id = $1 LIMIT 1) AS marker ON true
WHERE c.campaign_id = ANY($2)`

	rewardStateSQL = `
CASE WHEN delivery = 'grant' THEN 'granted'
     WHEN claimed_at IS NOT NULL THEN 'claimed'
     WHEN state = 'cancelled' THEN 'recalled'
     WHEN expires_at <= now() THEN 'expired'
     ELSE 'claimable' END`
)

// Letters implements [notifier.Campaigns].
func (s *Store) Letters(ctx context.Context, user purchase.UserID, campaigns []purchase.CampaignID) (map[purchase.CampaignID]notifier.Letter, error) {
	letters := make(map[purchase.CampaignID]notifier.Letter, len(campaigns))
	rows, _ := s.pool.Query(ctx, `
		SELECT campaign_id, subject, body, reward, reward_columns, coalesce(share, ''), expires_at, `+rewardStateSQL+lettersSQL, user, campaigns)
	_, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (id purchase.CampaignID, err error) {
		var (
			letter  notifier.Letter
			content Content
			own     share
			state   notifier.RewardState
		)
		if err := row.Scan(&id, &letter.Subject, &letter.Body, &content.Reward, &content.RewardColumns, &own, &letter.ExpiresAt, &state); err != nil {
			return id, err
		}
		if content.HasReward() {
			letter.Reward, letter.RewardState = new(purchase.Goods), state
			*letter.Reward, err = content.tariff().reward(own)
		}
		letters[id] = letter
		return id, err
	})
	return letters, err
}

// Claimable implements [notifier.Campaigns].
func (s *Store) Claimable(ctx context.Context, user purchase.UserID, campaigns []purchase.CampaignID) ([]purchase.CampaignID, error) {
	// Naming the delivery spares granted rewards the look at their markers.
	rows, _ := s.pool.Query(ctx, `SELECT campaign_id`+lettersSQL+` AND delivery = 'claim' AND `+rewardStateSQL+` = 'claimable'`, user, campaigns)
	return pgx.CollectRows(rows, pgx.RowTo[purchase.CampaignID])
}

// Mailbox returns the players' mail, with this store's campaigns in it.
func (s *Store) Mailbox() *notifier.Mailbox { return notifier.NewMailbox(s.pool, s) }
