package campaign

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// StartOptions say what the operator has agreed to.
type StartOptions struct {
	// Version, unless it is 0, is the version that was previewed.
	Version int64
	// AllowNewUsers lets a draft start with ids that the shop has never seen.
	AllowNewUsers bool
	// Actor is who starts a draft, and the actor of its payments. By default it is the operator.
	Actor purchase.Actor
}

// Start freezes a draft and begins delivery, at its start time if it has one, or resumes it after a pause.
func (s *Store) Start(ctx context.Context, id purchase.CampaignID, options StartOptions) (Campaign, error) {
	c, err := s.Get(ctx, id)
	if err != nil {
		return c, err
	}
	if c.State == Draft && !options.AllowNewUsers { // the whole list will be read
		release, err := s.awaitBulkTurn(ctx)
		if err != nil {
			return c, err
		}
		defer release()
	}
	return txretry.Run(ctx, s.pool, func(ctx context.Context, tx *txretry.Tx) (Campaign, error) {
		c, err := lock(ctx, tx, id)
		if err := cmp.Or(err, c.refuseIfCancelled(), c.refuseIfChanged(options.Version)); err != nil || c.State.Underway() || c.State == Done {
			return c, err
		}
		var now time.Time
		switch err := tx.QueryRow(ctx, `SELECT now()`).Scan(&now); {
		case err != nil:
			return c, err
		case c.Recipients == 0:
			return c, problem.New(problem.NoRecipients, "campaign %q has no recipients; upload them first", id)
		case c.expiredAt(now):
			return c, problem.New(problem.CampaignExpired, "expires_at of campaign %q has passed, so nobody could claim its reward", id)
		case c.State == Paused:
			return s.settle(ctx, tx, ActionResume, &c, Running)
		case !options.AllowNewUsers && !c.AllPlayers:
			if err := refuseNewUsers(ctx, tx, id); err != nil {
				return c, err
			}
		}
		tx.Queue(`UPDATE campaign_terms SET actor = $2 WHERE campaign_id = $1 AND $2 <> ''`, id, options.Actor)
		return s.settle(ctx, tx, ActionStart, &c, Running)
	}, readCommitted)
}

// Resume goes on after a pause. It never starts a draft, whose list may be half uploaded.
func (s *Store) Resume(ctx context.Context, id purchase.CampaignID) (Campaign, error) {
	c, err := s.Get(ctx, id)
	if err := cmp.Or(err, c.refuseIfDraft()); err != nil {
		return c, err
	}
	return s.Start(ctx, id, StartOptions{})
}

// refuseNewUsers looks now, and not at the upload, as a player may have come since.
func refuseNewUsers(ctx context.Context, tx *txretry.Tx, id purchase.CampaignID) error {
	rows, _ := tx.Query(ctx, `
		SELECT unknown FROM campaign_chunks chunks, LATERAL (
		    SELECT unnest(chunks.users) EXCEPT SELECT user_id FROM users WHERE user_id = ANY(chunks.users)) AS listed(unknown)
		WHERE campaign_id = $1 LIMIT 5`, id)
	unknown, err := pgx.CollectRows(rows, pgx.RowTo[purchase.UserID])
	if err != nil || len(unknown) == 0 {
		return err
	}
	return problem.New(problem.UnknownRecipients,
		"the list has ids that the shop has never seen, such as %q; check never_seen_ids in the upload's answer, then correct the file or start with allow_new_users=true",
		unknown).With(map[string]any{"user_ids": unknown})
}
