package campaign

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// A Store reads and steers campaigns. Any number may share a database.
type Store struct {
	pool *pgxpool.Pool
	// Work on a whole list takes turns, to leave the pool to purchases.
	bulkTurns chan struct{}
}

// NewStore returns a store on a migrated database.
func NewStore(pool *pgxpool.Pool) *Store {
	return &Store{pool: pool, bulkTurns: make(chan struct{}, max(1, pool.Config().MaxConns/8))}
}

// The operator's commands move no money, and take explicit locks.
var readCommitted = txretry.WithIsolation(pgx.ReadCommitted)

const (
	selectSQL = `
SELECT campaign_id, subject, body, reward, delivery, expires_at, publish_events, state, recipients, delivered, failed, created_at,
       (SELECT version FROM campaigns WHERE campaign_id = campaign_progress.campaign_id)
FROM campaign_progress `

	// Commands take this lock alone and players' claims share it. Unlike a row
	// lock it queues fairly, so a stream of claims cannot starve a cancel.
	lockKeySQL = `(hashtextextended('campaign ' || $1::text, 0))`
)

type rowQuerier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

func scanCampaign(row pgx.Row) (c Campaign, err error) {
	err = row.Scan(&c.ID, &c.Subject, &c.Body, &c.Reward, &c.Delivery, &c.ExpiresAt, &c.PublishEvents,
		&c.State, &c.Recipients, &c.Delivered, &c.Failed, &c.CreatedAt, &c.Version)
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
	rows, _ := s.pool.Query(ctx, selectSQL+`WHERE campaign_id > $1 ORDER BY campaign_id LIMIT $2`, after, limit)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (Campaign, error) { return scanCampaign(row) })
}

// Failures returns up to limit failed recipients in the order of their ids, from after the given one.
func (s *Store) Failures(ctx context.Context, id purchase.CampaignID, after purchase.UserID, limit int) ([]Failure, error) {
	if _, err := s.Get(ctx, id); err != nil {
		return nil, err
	}
	rows, _ := s.pool.Query(ctx, `
		SELECT user_id, failure_code, failure_detail FROM campaign_deliveries
		WHERE campaign_id = $1 AND user_id > $2 AND failure_code IS NOT NULL ORDER BY user_id LIMIT $3`, id, after, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Failure])
}

// lock waits for the chunks and claims in flight, keeps out new ones and other
// commands, and returns the campaign as it then is.
func lock(ctx context.Context, tx *txretry.Tx, id purchase.CampaignID) (Campaign, error) {
	tx.Queue(`SELECT pg_advisory_xact_lock`+lockKeySQL, id)
	tx.Queue(`SELECT FROM campaign_lanes WHERE campaign_id = $1 FOR UPDATE`, id)
	return get(ctx, tx, id)
}

// settle records a state, opens or closes the lanes to match, and returns the result.
func settle(ctx context.Context, tx *txretry.Tx, id purchase.CampaignID, state State) (Campaign, error) {
	tx.Queue(`UPDATE campaigns SET state = $2 WHERE campaign_id = $1 AND state <> $2`, id, state)
	tx.Queue(`
		UPDATE campaign_lanes SET due_at = CASE WHEN $2 AND waiting > 0 THEN coalesce(due_at, now()) END
		WHERE campaign_id = $1`, id, state == Running)
	return get(ctx, tx, id)
}

// Put creates a campaign or changes a draft. After the start it accepts only the same content.
func (s *Store) Put(ctx context.Context, id purchase.CampaignID, content Content) (Campaign, error) {
	if err := cmp.Or(purchase.CheckID("campaign_id", id), content.check()); err != nil {
		return Campaign{}, err
	}
	return txretry.Run(ctx, s.pool, func(ctx context.Context, tx *txretry.Tx) (Campaign, error) {
		if err := purchase.CheckGiven(ctx, tx, content.Reward); err != nil {
			return Campaign{}, err
		}
		tx.Queue(`
			INSERT INTO campaigns (campaign_id, subject, body, reward, delivery, expires_at, publish_events)
			VALUES ($1, $2, $3, $4, $5, $6, $7)
			ON CONFLICT (campaign_id) DO UPDATE
			SET subject = $2, body = $3, reward = $4, delivery = $5, expires_at = $6, publish_events = $7
			WHERE campaigns.state = 'draft'`,
			id, content.Subject, content.Body, content.Reward, content.Delivery, content.ExpiresAt, content.PublishEvents)
		c, err := get(ctx, tx, id)
		if err != nil || c.Equal(&content) {
			return c, err
		}
		return c, problem.New(problem.CampaignStarted, "campaign %q is %s, with other content; send under another id", id, c.State)
	}, readCommitted)
}

// Pause stops delivery until the next Start. Nothing is delivered after it returns.
func (s *Store) Pause(ctx context.Context, id purchase.CampaignID) (Campaign, error) {
	return txretry.Run(ctx, s.pool, func(ctx context.Context, tx *txretry.Tx) (Campaign, error) {
		c, err := lock(ctx, tx, id)
		if err := cmp.Or(err, c.refuseIfDraft()); err != nil || c.State != Running {
			return c, err
		}
		return settle(ctx, tx, id, Paused)
	}, readCommitted)
}

// Cancel stops delivery for good and recalls unclaimed rewards. Nothing is paid
// after it returns. A campaign that has paid everybody stays done.
func (s *Store) Cancel(ctx context.Context, id purchase.CampaignID) (Campaign, error) {
	return txretry.Run(ctx, s.pool, func(ctx context.Context, tx *txretry.Tx) (Campaign, error) {
		c, err := lock(ctx, tx, id)
		if err != nil || !c.CanCancel() {
			return c, err
		}
		return settle(ctx, tx, id, Cancelled)
	}, readCommitted)
}

// Retry puts the failed recipients back in line. A paused campaign stays paused.
func (s *Store) Retry(ctx context.Context, id purchase.CampaignID) (Campaign, error) {
	release, err := s.awaitBulkTurn(ctx)
	if err != nil {
		return Campaign{}, err
	}
	defer release()
	return txretry.Run(ctx, s.pool, func(ctx context.Context, tx *txretry.Tx) (Campaign, error) {
		c, err := lock(ctx, tx, id)
		if err := cmp.Or(err, c.refuseIfDraft(), c.refuseIfCancelled()); err != nil || c.Failed == 0 {
			return c, err
		}
		tx.Queue(bulkSettingsSQL)
		tx.Queue(`
			WITH joining AS (DELETE FROM campaign_deliveries WHERE campaign_id = $1 AND failure_code IS NOT NULL RETURNING user_id),
			`+enlistSQL+` SELECT`, id, 1, chunkSize, laneCount)
		tx.Queue(`UPDATE campaign_lanes SET failed = 0, stride = NULL WHERE campaign_id = $1`, id)
		if c.State == Paused {
			return settle(ctx, tx, id, Paused)
		}
		return settle(ctx, tx, id, Running)
	}, readCommitted)
}

func (s *Store) awaitBulkTurn(ctx context.Context) (release func(), err error) {
	select {
	case s.bulkTurns <- struct{}{}:
		return func() { <-s.bulkTurns }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
