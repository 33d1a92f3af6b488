package campaign

import (
	"cmp"
	"context"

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
	record    func(*txretry.Tx, Change)
}

// NewStore returns a store on a migrated database.
func NewStore(pool *pgxpool.Pool) *Store {
	return &Store{pool: pool, bulkTurns: make(chan struct{}, max(1, pool.Config().MaxConns/8))}
}

// The operator's commands move no money, and take explicit locks.
var readCommitted = txretry.WithIsolation(pgx.ReadCommitted)

// Commands take this lock alone and players' claims share it. Unlike a row
// lock it queues fairly, so a stream of claims cannot starve a cancel.
const lockKeySQL = `(hashtextextended('campaign ' || $1::text, 0))`

// An Action is a kind of command.
type Action string

// The actions.
const (
	ActionPut    Action = "put"
	ActionUpload Action = "upload"
	ActionStart  Action = "start"
	ActionResume Action = "resume"
	ActionPause  Action = "pause"
	ActionCancel Action = "cancel"
	ActionRetry  Action = "retry"
)

// A Change is what a command did to a campaign. Before has only its id if the campaign is new.
type Change struct {
	Action        Action
	Before, After Campaign
}

// Recording returns a store whose commands call record when they change a
// campaign. It runs inside their transaction, and must touch nothing but tx.
func (s *Store) Recording(record func(tx *txretry.Tx, change Change)) *Store {
	return &Store{pool: s.pool, bulkTurns: s.bulkTurns, record: record}
}

// changed ends every command that changed a campaign, and returns the result.
func (s *Store) changed(ctx context.Context, tx *txretry.Tx, action Action, before *Campaign) (Campaign, error) {
	after, err := get(ctx, tx, before.ID)
	if err == nil && s.record != nil {
		s.record(tx, Change{Action: action, Before: *before, After: after})
	}
	return after, err
}

// lock waits for the chunks and claims in flight, keeps out new ones and other
// commands, and returns the campaign as it then is.
func lock(ctx context.Context, tx *txretry.Tx, id purchase.CampaignID) (Campaign, error) {
	tx.Queue(`SELECT pg_advisory_xact_lock`+lockKeySQL, id)
	tx.Queue(`SELECT FROM campaign_lanes WHERE campaign_id = $1 FOR UPDATE`, id)
	return get(ctx, tx, id)
}

// settle records a state, opens or closes the lanes to match, and returns the result.
func (s *Store) settle(ctx context.Context, tx *txretry.Tx, action Action, c *Campaign, state State) (Campaign, error) {
	tx.Queue(`UPDATE campaign_terms SET state = $2 WHERE campaign_id = $1 AND state <> $2`, c.ID, state)
	tx.Queue(`
		UPDATE campaign_lanes SET due_at = CASE WHEN $2 AND waiting > 0 THEN coalesce(due_at, greatest(now(), $3)) END
		WHERE campaign_id = $1`, c.ID, state == Running, c.StartsAt)
	return s.changed(ctx, tx, action, c)
}

// Put creates a campaign or changes a draft. After the start it accepts only the
// same content. A draft whose amounts now come from other columns loses its list.
func (s *Store) Put(ctx context.Context, id purchase.CampaignID, content Content) (Campaign, error) {
	if err := cmp.Or(purchase.CheckID("campaign_id", id), content.check()); err != nil {
		return Campaign{}, err
	}
	named, err := content.tariff().sample()
	if err != nil {
		return Campaign{}, err
	}
	return txretry.Run(ctx, s.pool, func(ctx context.Context, tx *txretry.Tx) (Campaign, error) {
		c, err := lockIfDraft(ctx, tx, id)
		if problem.CodeOf(err) == problem.CampaignNotFound {
			c, err = lock(ctx, tx, id) // another request may be creating it
		}
		switch {
		case problem.CodeOf(err) == problem.CampaignNotFound:
			c = Campaign{ID: id}
		case err != nil || c.Equal(&content):
			return c, err
		case c.State != Draft:
			return c, problem.New(problem.CampaignStarted, "campaign %q is %s, with other content; send under another id", id, c.State)
		case !c.readsFilesAs(&content):
			clearList(tx, id)
			tx.Queue(`UPDATE campaign_terms SET recipients = 0, share_totals = NULL, all_players = false WHERE campaign_id = $1`, id)
		}
		if err := purchase.CheckGiven(ctx, tx, named); err != nil {
			return c, err
		}
		tx.Queue(`
			INSERT INTO campaign_terms AS c (campaign_id, subject, body, reward, reward_columns, delivery, starts_at, expires_at, publish_events)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
			ON CONFLICT (campaign_id) DO UPDATE
			SET subject = $2, body = $3, reward = $4, reward_columns = $5, delivery = $6, starts_at = $7, expires_at = $8, publish_events = $9,
			    version = c.version + 1`,
			id, content.Subject, content.Body, content.Reward, content.RewardColumns, content.Delivery, content.StartsAt, content.ExpiresAt, content.PublishEvents)
		return s.changed(ctx, tx, ActionPut, &c)
	}, readCommitted)
}

// Pause stops delivery until the next Start. Nothing is delivered after it returns.
func (s *Store) Pause(ctx context.Context, id purchase.CampaignID) (Campaign, error) {
	return txretry.Run(ctx, s.pool, func(ctx context.Context, tx *txretry.Tx) (Campaign, error) {
		c, err := lock(ctx, tx, id)
		if err := cmp.Or(err, c.refuseIfDraft()); err != nil || !c.State.Underway() {
			return c, err
		}
		return s.settle(ctx, tx, ActionPause, &c, Paused)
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
		return s.settle(ctx, tx, ActionCancel, &c, Cancelled)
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
			WITH joining AS (DELETE FROM campaign_deliveries WHERE campaign_id = $1 AND failure_code IS NOT NULL RETURNING user_id, share),
			`+enlistSQL+` SELECT`, id, 1, chunkSize, laneCount)
		tx.Queue(`UPDATE campaign_lanes SET failed = 0, stride = NULL WHERE campaign_id = $1`, id)
		if c.State == Paused {
			return s.settle(ctx, tx, ActionRetry, &c, Paused)
		}
		return s.settle(ctx, tx, ActionRetry, &c, Running)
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
