package campaign

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// A claim that meets a lock lets go of everything, rests and tries again.
const claimRest = 50 * time.Millisecond

// A Claim is the record that a player took a mail's reward.
type Claim struct {
	Mail      notifier.MailID     `json:"mail_id"`
	Campaign  purchase.CampaignID `json:"campaign_id"`
	Reward    purchase.Goods      `json:"reward"`
	ClaimedAt time.Time           `json:"claimed_at"`
}

// Claim pays the reward attached to a user's mail, unless that has been done,
// and gives the same answer either way. It waits for a locked user until ctx ends.
func (s *Store) Claim(ctx context.Context, user purchase.UserID, id notifier.MailID) (Claim, error) {
	mail, err := s.Mailbox().Get(ctx, user, id)
	switch {
	case err != nil:
		return Claim{}, err
	case mail.Reward == nil || mail.RewardState == granted:
		return Claim{}, problem.New(problem.NothingToClaim, "this mail has no reward attached; a granted reward is paid with its mail")
	case mail.RewardState == claimed:
		err = purchase.AwaitStandby(ctx, s.pool)
	default:
		err = whileBusy(ctx, func() error { return s.claimOne(ctx, user, mail.CampaignID) })
	}
	if err != nil {
		return Claim{}, err
	}
	claim := Claim{Mail: id, Campaign: mail.CampaignID, Reward: *mail.Reward}
	err = s.pool.QueryRow(ctx, `SELECT claimed_at FROM campaign_deliveries WHERE campaign_id = $1 AND user_id = $2`, claim.Campaign, user).Scan(&claim.ClaimedAt)
	return claim, err
}

func (s *Store) claimOne(ctx context.Context, user purchase.UserID, id purchase.CampaignID) error {
	_, err := txretry.Run(ctx, s.pool, func(ctx context.Context, tx *txretry.Tx) (struct{}, error) {
		results, err := payClaims(ctx, tx, user, []purchase.CampaignID{id})
		if err == nil && len(results) > 0 && results[0].Refusal != nil {
			err = results[0].Refusal
		}
		return struct{}{}, err
	})
	return err
}

func whileBusy(ctx context.Context, try func() error) error {
	return backoff.Retry(func() error {
		err := try()
		if purchase.IsBusy(err) {
			return err
		}
		return backoff.Permanent(err)
	}, backoff.WithContext(backoff.NewConstantBackOff(claimRest), ctx))
}

type claimResult struct {
	campaign purchase.CampaignID
	purchase.Outcome
}

// payClaims pays the user's rewards of these campaigns, and returns a result for
// each that was not claimed before: the refused first, then the paid in their order.
// A refused one stays as it was, so a player whose wallet was full can claim later.
func payClaims(ctx context.Context, tx *txretry.Tx, user purchase.UserID, campaigns []purchase.CampaignID) (results []claimResult, err error) {
	purchase.BeginPaying(tx)
	offers, err := lockOffers(ctx, tx, user, campaigns)
	if err != nil {
		return nil, err
	}
	var payments []purchase.Payment
	for _, offer := range offers {
		if offer.refusal != nil {
			results = append(results, claimResult{offer.Campaign, purchase.Outcome{Refusal: offer.refusal}})
		} else {
			payments = append(payments, offer.Payment)
		}
	}
	if len(payments) == 0 {
		return results, nil
	}
	outcomes, _, err := purchase.Pay(ctx, tx, payments)
	if err != nil {
		return nil, err
	}
	var paid []purchase.CampaignID
	for i, outcome := range outcomes {
		if results = append(results, claimResult{payments[i].Campaign, outcome}); outcome.Refusal == nil {
			paid = append(paid, payments[i].Campaign)
		}
	}
	tx.Queue(markersSQL+` DO UPDATE SET claimed_at = now()`, paid, user)
	tx.Queue(`INSERT INTO campaign_claim_counts (campaign_id, claims) SELECT unnest($1::text[]), 1`, paid)
	return results, nil
}

// An upsert finds the markers of campaigns $1 and user $2 without a predicate lock.
const markersSQL = `INSERT INTO campaign_deliveries AS d (campaign_id, user_id) SELECT unnest($1::text[]), $2::text ON CONFLICT (campaign_id, user_id)`

// An offer is an unclaimed reward, and why it cannot be claimed any more, if so.
type offer struct {
	purchase.Payment
	refusal *problem.Error
}

// lockOffers keeps out cancels of the campaigns and other claims of the user's rewards.
func lockOffers(ctx context.Context, tx *txretry.Tx, user purchase.UserID, campaigns []purchase.CampaignID) ([]offer, error) {
	campaigns = slices.Sorted(slices.Values(campaigns))
	for _, id := range campaigns {
		tx.Queue(`SELECT pg_advisory_xact_lock_shared`+lockKeySQL, id)
	}
	// FOR SHARE raises a conflict if a cancel committed after this snapshot.
	rows, _ := tx.Query(ctx, `
		WITH unclaimed AS (`+markersSQL+` DO UPDATE SET claimed_at = NULL WHERE d.claimed_at IS NULL RETURNING campaign_id, share)
		SELECT campaign_id, reward, reward_columns, publish_events, actor, expires_at, state, now(), coalesce(share, '')
		FROM campaign_terms c JOIN unclaimed USING (campaign_id) WHERE c.campaign_id = ANY($1) ORDER BY campaign_id FOR SHARE OF c`, campaigns, user)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (o offer, err error) {
		var (
			c   Campaign
			now time.Time
			own share
		)
		scanErr := row.Scan(&c.ID, &c.Reward, &c.RewardColumns, &c.PublishEvents, &c.StartedBy, &c.ExpiresAt, &c.State, &now, &own)
		switch {
		case c.State == Cancelled:
			o.refusal = problem.New(problem.MailRecalled, "this reward was recalled before it was claimed")
		case c.expiredAt(now):
			o.refusal = problem.New(problem.MailExpired, "this reward could be claimed until %s", c.ExpiresAt.Format(time.RFC3339))
		}
		o.Payment, err = c.terms().payment(c.ID, user, own)
		return o, cmp.Or(scanErr, err)
	})
}
