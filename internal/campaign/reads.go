package campaign

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

const selectSQL = `
SELECT campaign_id, subject, body, reward, reward_columns, delivery, starts_at, expires_at, publish_events,
       CASE WHEN state IN ('running', 'paused') AND waiting = 0 THEN 'done'
            WHEN state = 'running' AND starts_at > now() THEN 'scheduled' ELSE state END,
       all_players, recipients, coalesce(delivered, 0), coalesce(failed, 0), created_at, actor, version, share_totals::text[],
       (SELECT CASE WHEN bool_or(claims IS NULL) THEN (SELECT count(claimed_at) FROM campaign_deliveries d WHERE d.campaign_id = c.campaign_id)
                    ELSE coalesce(sum(claims), 0) END
        FROM campaign_claim_counts n WHERE n.campaign_id = c.campaign_id)
FROM campaign_terms c, LATERAL (
    SELECT sum(waiting) AS waiting, sum(delivered) AS delivered, sum(failed) AS failed FROM campaign_lanes l WHERE l.campaign_id = c.campaign_id) AS lanes `

type rowQuerier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

func scanCampaign(row pgx.Row) (c Campaign, err error) {
	var shareTotals []string
	err = row.Scan(&c.ID, &c.Subject, &c.Body, &c.Reward, &c.RewardColumns, &c.Delivery, &c.StartsAt, &c.ExpiresAt, &c.PublishEvents,
		&c.State, &c.AllPlayers, &c.Recipients, &c.Delivered, &c.Failed, &c.CreatedAt, &c.StartedBy, &c.Version, &shareTotals, &c.Claimed)
	c.Total = c.tariff().total(c.Recipients, shareTotals)
	if c.State == Cancelled && c.Delivery == OnClaim {
		c.Recalled = c.Delivered - c.Claimed
	}
	return c, err
}

func get(ctx context.Context, db rowQuerier, id purchase.CampaignID) (Campaign, error) {
	c, err := scanCampaign(db.QueryRow(ctx, selectSQL+`WHERE campaign_id = $1`, id))
	if errors.Is(err, pgx.ErrNoRows) {
		return c, problem.New(problem.CampaignNotFound, "there is no campaign %q", id)
	}
	return c, err
}

// Get returns a campaign. It reads counters, so the list's size does not matter.
func (s *Store) Get(ctx context.Context, id purchase.CampaignID) (Campaign, error) {
	return get(ctx, s.pool, id)
}

// List returns up to limit campaigns in the order of their ids, from after the given one.
func (s *Store) List(ctx context.Context, after purchase.CampaignID, limit int) ([]Campaign, error) {
	return s.list(ctx, `WHERE campaign_id > $1 ORDER BY campaign_id LIMIT $2`, after, limit)
}

// Newest returns up to limit campaigns, newest first, from after the given one. No id starts at the newest.
func (s *Store) Newest(ctx context.Context, after purchase.CampaignID, limit int) ([]Campaign, error) {
	return s.list(ctx, `
		WHERE campaign_id = ANY(ARRAY(
			SELECT campaign_id FROM campaign_terms
			WHERE $1 = '' OR (created_at, campaign_id) < (SELECT created_at, campaign_id FROM campaign_terms WHERE campaign_id = $1)
			ORDER BY created_at DESC, campaign_id DESC LIMIT $2))
		ORDER BY c.created_at DESC, campaign_id DESC`, after, limit)
}

func (s *Store) list(ctx context.Context, clauses string, after purchase.CampaignID, limit int) ([]Campaign, error) {
	rows, _ := s.pool.Query(ctx, selectSQL+clauses, after, limit)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (Campaign, error) { return scanCampaign(row) })
}

// A Failure is a recipient who got neither mail nor reward.
type Failure struct {
	User   purchase.UserID `json:"user_id"`
	Code   problem.Code    `json:"code"`
	Detail string          `json:"detail"`
}

// Failures returns up to limit failed recipients in the order of their ids, from after the given one.
func (s *Store) Failures(ctx context.Context, id purchase.CampaignID, after purchase.UserID, limit int) ([]Failure, error) {
	return listMarkers(ctx, s, pgx.RowToStructByPos[Failure], `
		SELECT user_id, failure_code, failure_detail FROM campaign_deliveries
		WHERE campaign_id = $1 AND user_id > $2 AND failure_code IS NOT NULL ORDER BY user_id LIMIT $3`, id, after, limit)
}

// A Claimant is a recipient who claimed the reward.
type Claimant struct {
	User      purchase.UserID `json:"user_id"`
	ClaimedAt time.Time       `json:"claimed_at"`
}

// Claimants returns up to limit claimants, the latest first, from after the given
// one. It goes through the campaign's markers: an index would slow every claim.
func (s *Store) Claimants(ctx context.Context, id purchase.CampaignID, after purchase.UserID, limit int) ([]Claimant, error) {
	return listMarkers(ctx, s, pgx.RowToStructByPos[Claimant], `
		SELECT user_id, claimed_at FROM campaign_deliveries
		WHERE campaign_id = $1 AND claimed_at IS NOT NULL
		  AND ($2 = '' OR (claimed_at, user_id) < (SELECT claimed_at, user_id FROM campaign_deliveries WHERE campaign_id = $1 AND user_id = $2))
		ORDER BY claimed_at DESC, user_id DESC LIMIT $3`, id, after, limit)
}

// Unclaimed returns up to limit recipients who have the mail and did not claim its
// reward, in the order of their ids. After a cancel, theirs are the recalled ones.
func (s *Store) Unclaimed(ctx context.Context, id purchase.CampaignID, after purchase.UserID, limit int) ([]purchase.UserID, error) {
	return listMarkers(ctx, s, pgx.RowTo[purchase.UserID], `
		SELECT user_id FROM campaign_deliveries
		WHERE campaign_id = $1 AND user_id > $2 AND claimed_at IS NULL AND failure_code IS NULL
		  AND (SELECT delivery = 'claim' FROM campaign_terms WHERE campaign_id = $1)
		ORDER BY user_id LIMIT $3`, id, after, limit)
}

func listMarkers[T any](ctx context.Context, s *Store, scan pgx.RowToFunc[T], sql string, id purchase.CampaignID, after purchase.UserID, limit int) ([]T, error) {
	if _, err := s.Get(ctx, id); err != nil {
		return nil, err
	}
	rows, _ := s.pool.Query(ctx, sql, id, after, limit)
	return pgx.CollectRows(rows, scan)
}

// FoldClaimCounts adds up the rows that claims have left, so that reading a
// campaign stays cheap. It also counts one campaign's claims from before there
// were such rows: one snapshot shows all claims and those that have a row.
func (s *Store) FoldClaimCounts(ctx context.Context) (more bool, err error) {
	earlier, err := s.pool.Exec(ctx, `
		UPDATE campaign_claim_counts n
		SET claims = (SELECT count(claimed_at) FROM campaign_deliveries d WHERE d.campaign_id = n.campaign_id)
		           - (SELECT coalesce(sum(claims), 0) FROM campaign_claim_counts later WHERE later.campaign_id = n.campaign_id)
		WHERE claims IS NULL AND campaign_id = (SELECT campaign_id FROM campaign_claim_counts WHERE claims IS NULL LIMIT 1)`)
	if err != nil {
		return false, err
	}
	_, err = s.pool.Exec(ctx, `
		WITH folded AS (
			DELETE FROM campaign_claim_counts
			WHERE claims IS NOT NULL AND campaign_id = ANY(ARRAY(SELECT campaign_id FROM campaign_claim_counts GROUP BY campaign_id HAVING count(claims) > 1))
			RETURNING campaign_id, claims)
		INSERT INTO campaign_claim_counts (campaign_id, claims) SELECT campaign_id, sum(claims) FROM folded GROUP BY campaign_id`)
	return earlier.RowsAffected() > 0, err
}
