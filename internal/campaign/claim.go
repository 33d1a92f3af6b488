package campaign

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// A claim that meets a lock lets go of everything, rests and tries again.
const claimRest = 50 * time.Millisecond

// A Claim is the record that a player took a mail's reward.
type Claim struct {
	Mail      purchase.EntryID    `json:"mail_id"`
	Campaign  purchase.CampaignID `json:"campaign_id"`
	Reward    purchase.Goods      `json:"reward"`
	ClaimedAt time.Time           `json:"claimed_at"`
}

// Claim pays the reward attached to a user's mail, unless that has been done,
// and gives the same answer either way. It waits for a locked user until ctx ends.
func (s *Store) Claim(ctx context.Context, user purchase.UserID, mail purchase.EntryID) (Claim, error) {
	claim, content, err := s.findClaim(ctx, user, mail)
	if err != nil {
		return Claim{}, err
	}
	if !claim.ClaimedAt.IsZero() {
		return claim, purchase.AwaitStandby(ctx, s.pool)
	}
	id := claim.Campaign
	err = backoff.Retry(func() error {
		_, err := txretry.Run(ctx, s.pool, func(ctx context.Context, tx *txretry.Tx) (struct{}, error) {
			return struct{}{}, payClaim(ctx, tx, id, &content, user)
		})
		if purchase.IsBusy(err) {
			return err
		}
		return backoff.Permanent(err)
	}, backoff.WithContext(backoff.NewConstantBackOff(claimRest), ctx))
	if err != nil {
		return Claim{}, err
	}
	claim, _, err = s.findClaim(ctx, user, mail)
	return claim, err
}

func (s *Store) findClaim(ctx context.Context, user purchase.UserID, mail purchase.EntryID) (Claim, Content, error) {
	var (
		claim     = Claim{Mail: mail}
		content   Content
		claimedAt *time.Time
	)
	err := s.pool.QueryRow(ctx, `
		SELECT coalesce(m.campaign_id, ''), coalesce(reward, '{}'), coalesce(delivery, ''), expires_at, coalesce(publish_events, false),
		       (SELECT claimed_at FROM campaign_deliveries d WHERE d.campaign_id = m.campaign_id AND d.user_id = m.user_id)
		FROM mailbox m LEFT JOIN campaigns USING (campaign_id) WHERE user_id = $1 AND mail_id = $2`, user, mail).
		Scan(&claim.Campaign, &content.Reward, &content.Delivery, &content.ExpiresAt, &content.PublishEvents, &claimedAt)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		err = problem.New(problem.MailNotFound, "user %q has no such mail", user)
	case err == nil && content.Delivery != OnClaim:
		err = problem.New(problem.NothingToClaim, "this mail has no reward attached; a granted reward is paid with its mail")
	case claimedAt != nil:
		claim.ClaimedAt = *claimedAt
	}
	claim.Reward = content.Reward
	return claim, content, err
}

// payClaim sets the marker first. A refusal rolls it back, so that a player
// whose wallet was full can claim later.
func payClaim(ctx context.Context, tx *txretry.Tx, id purchase.CampaignID, content *Content, user purchase.UserID) error {
	var (
		state State
		now   time.Time
	)
	purchase.BeginPaying(tx)
	tx.Queue(`SELECT pg_advisory_xact_lock_shared`+lockKeySQL, id)
	// FOR SHARE raises a conflict if a cancel committed after this snapshot.
	tx.Queue(`SELECT state, now() FROM campaigns WHERE campaign_id = $1 FOR SHARE`, id).
		QueryRow(func(row pgx.Row) error { return row.Scan(&state, &now) })
	marked, err := tx.Exec(ctx, `
		INSERT INTO campaign_deliveries AS d (campaign_id, user_id, claimed_at) VALUES ($1, $2, now())
		ON CONFLICT (campaign_id, user_id) DO UPDATE SET claimed_at = now() WHERE d.claimed_at IS NULL`, id, user)
	switch {
	case err != nil || marked.RowsAffected() == 0:
		return err
	case state == Cancelled:
		return problem.New(problem.MailRecalled, "this reward was recalled before it was claimed")
	case content.expiredAt(now):
		return problem.New(problem.MailExpired, "this reward could be claimed until %s", content.ExpiresAt.Format(time.RFC3339))
	}
	attached := terms{reward: content.Reward, delivery: content.Delivery, publishEvents: content.PublishEvents}
	outcomes, _, err := attached.pay(ctx, tx, id, []purchase.UserID{user})
	if err == nil && outcomes[0].Refusal != nil {
		return outcomes[0].Refusal
	}
	return err
}
