package campaign

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// How long the lane of a worker that died stays idle. A slow worker is not
// overtaken once its transaction has locked the lane.
const leaseTime = 3 * time.Second

// A turn is one worker's lease on a lane, and the recipients next in it.
type turn struct {
	campaign purchase.CampaignID
	terms    *terms
	lane     int
	number   int64

	chunk    int64
	round    int
	passed   int
	chunkLen int
	stride   int
	users    []purchase.UserID
	shares   []share // one for each user, or nil
}

// takeTurn leases the lane that has been due longest, or returns pgx.ErrNoRows.
// It reads here what the delivery needs: a read inside that transaction would
// take predicate locks, and chunks would conflict for no reason.
func takeTurn(ctx context.Context, pool *pgxpool.Pool) (*turn, error) {
	var t turn
	// A lease need not wait for the disk: one that is lost is taken again.
	err := pool.QueryRow(ctx, `
		UPDATE campaign_lanes SET due_at = now() + $1::interval, turn = turn + 1
		WHERE (campaign_id, lane) = (
			SELECT campaign_id, lane FROM campaign_lanes WHERE due_at <= now() ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING campaign_id, lane, turn, chunk, passed, coalesce(stride, $2), set_config('synchronous_commit', 'off', true)`,
		leaseTime, chunkSize).Scan(&t.campaign, &t.lane, &t.number, &t.chunk, &t.passed, &t.stride, nil)
	if err != nil {
		return nil, err
	}
	var c Campaign
	err = pool.QueryRow(ctx, `
		SELECT reward, reward_columns, delivery, publish_events, actor, chunk, round, users, shares
		FROM campaign_terms JOIN campaign_chunks USING (campaign_id)
		WHERE campaign_id = $1 AND lane = $2 AND chunk >= $3 ORDER BY chunk LIMIT 1`,
		t.campaign, t.lane, t.chunk).Scan(&c.Reward, &c.RewardColumns, &c.Delivery, &c.PublishEvents, &c.StartedBy, &t.chunk, &t.round, &t.users, &t.shares)
	if err != nil {
		return nil, err
	}
	t.terms, t.chunkLen = c.terms(), len(t.users)
	t.stride = min(t.stride, chunkSize/t.terms.weight())
	t.users = t.users[t.passed:min(t.passed+t.stride, t.chunkLen)]
	if t.shares != nil {
		t.shares = t.shares[t.passed:][:len(t.users)]
	}
	return &t, nil
}

// giveBack ends the turn with nothing done. The next takes up to stride users, after a rest.
func (t *turn) giveBack(ctx context.Context, pool *pgxpool.Pool, stride int, rest time.Duration) error {
	_, err := pool.Exec(ctx, `
		UPDATE campaign_lanes SET stride = $4, due_at = now() + $5::interval
		WHERE campaign_id = $1 AND lane = $2 AND turn = $3 AND due_at IS NOT NULL`, t.campaign, t.lane, t.number, stride, rest)
	return err
}

// hold locks the lane, and reports whether it is still this turn's and still
// open. It is an upsert, which finds its row without a predicate lock.
func (t *turn) hold(ctx context.Context, tx *txretry.Tx) (bool, error) {
	tag, err := tx.Exec(ctx, `
		INSERT INTO campaign_lanes AS l (campaign_id, lane) VALUES ($1, $2)
		ON CONFLICT (campaign_id, lane) DO UPDATE SET turn = l.turn + 1
		WHERE l.turn = $3 AND l.chunk <= $4 AND l.due_at IS NOT NULL`, t.campaign, t.lane, t.number, t.chunk)
	return tag.RowsAffected() == 1, err
}

// A tally is what became of a turn's users, and how the lane goes on.
type tally struct {
	delivered, failed int
	postponed         int // still waiting, in a later chunk
	stride            int
	rest              time.Duration
}

// advance moves the cursor past the turn's users, counts them and frees the lane.
func (t *turn) advance(tx *txretry.Tx, result tally) {
	chunk, passed := t.chunk, t.passed+len(t.users)
	if passed == t.chunkLen {
		chunk, passed = chunk+1, 0
	}
	tx.Queue(`
		INSERT INTO campaign_lanes AS l (campaign_id, lane) VALUES ($1, $2)
		ON CONFLICT (campaign_id, lane) DO UPDATE
		SET chunk = $3, passed = $4, waiting = l.waiting - $5, delivered = l.delivered + $6, failed = l.failed + $7,
		    stride = $8, due_at = CASE WHEN l.waiting > $5 THEN clock_timestamp() + $9::interval END`,
		t.campaign, t.lane, chunk, passed, len(t.users)-result.postponed, result.delivered, result.failed, result.stride, result.rest)
}
