package campaign

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

const (
	// A recipient who stays locked is tried for two minutes at least, and then fails.
	busyRest   = 500 * time.Millisecond
	busyRounds = 240
)

// deliver is the whole of one chunk's transaction: markers first, then rewards,
// mails and the cursor. It touches nothing but tx.
func (t *turn) deliver(ctx context.Context, tx *txretry.Tx) (struct{}, error) {
	var none struct{}
	purchase.BeginPaying(tx)
	users, err := t.mark(ctx, tx)
	if users == nil || err != nil {
		return none, err
	}
	var now time.Time
	outcomes := make([]purchase.Outcome, len(users))
	if t.terms.delivery == OnGrant {
		outcomes, now, err = t.terms.pay(ctx, tx, t.campaign, users)
	} else {
		err = tx.QueryRow(ctx, `SELECT clock_timestamp()`).Scan(&now)
	}
	if err != nil {
		return none, err
	}
	var mails columns.Table
	var failures []Failure
	ids := purchase.NewIDSeries(now)
	for i, user := range users {
		if refusal := outcomes[i].Refusal; refusal != nil {
			failures = append(failures, Failure{User: user, Code: refusal.Code, Detail: refusal.Detail})
		} else {
			mails.Row().UUID(ids.Next()).Text(string(user))
		}
	}
	mails.Queue(tx, `
		INSERT INTO mailbox (mail_id, user_id, campaign_id, created_at)
		SELECT unnest($1::uuid[]), unnest($2::text[]), $3::text, $4::timestamptz`, t.campaign, now)
	t.recordFailures(tx, failures...)
	t.advance(tx, tally{delivered: len(users) - len(failures), failed: len(failures), stride: min(2*t.stride, chunkSize)})
	return none, nil
}

// mark claims the markers of the turn's users, and returns those who had none.
// It returns nil if the lane is no longer this turn's.
func (t *turn) mark(ctx context.Context, tx *txretry.Tx) ([]purchase.UserID, error) {
	if held, err := t.hold(ctx, tx); !held {
		return nil, err
	}
	rows, _ := tx.Query(ctx, `
		INSERT INTO campaign_deliveries (campaign_id, user_id) SELECT $1::text, unnest($2::text[])
		ON CONFLICT DO NOTHING RETURNING user_id`, t.campaign, t.users)
	return pgx.CollectRows(rows, pgx.RowTo[purchase.UserID])
}

func (t *turn) recordFailures(tx *txretry.Tx, failures ...Failure) {
	var rows columns.Table
	for _, failure := range failures {
		rows.Row().Text(string(failure.User)).Text(string(failure.Code)).Text(failure.Detail)
	}
	rows.Queue(tx, `
		INSERT INTO campaign_deliveries (user_id, failure_code, failure_detail, campaign_id)
		SELECT *, $4::text FROM unnest($1::text[], $2::text[], $3::text[])
		ON CONFLICT (campaign_id, user_id) DO UPDATE SET failure_code = excluded.failure_code, failure_detail = excluded.failure_detail`,
		t.campaign)
}

// fail records that the turn's one user cannot be paid.
func (t *turn) fail(ctx context.Context, tx *txretry.Tx, code problem.Code, detail string) error {
	users, err := t.mark(ctx, tx)
	if users == nil || err != nil {
		return err
	}
	for _, user := range users {
		t.recordFailures(tx, Failure{User: user, Code: code, Detail: detail})
	}
	t.advance(tx, tally{failed: len(users), stride: 1})
	return nil
}

// postpone sends the turn's one user to the back of the lane.
func (t *turn) postpone(ctx context.Context, tx *txretry.Tx) error {
	if t.round >= busyRounds {
		return t.fail(ctx, tx, problem.RecipientBusy, "other transactions kept this user locked; retry when they have ended")
	}
	if held, err := t.hold(ctx, tx); !held {
		return err
	}
	tx.Queue(`INSERT INTO campaign_chunks (campaign_id, lane, round, users) VALUES ($1, $2, $3, $4)`, t.campaign, t.lane, t.round+1, t.users)
	result := tally{postponed: 1, stride: 1}
	if t.round > 0 && t.chunkLen == 1 {
		result.rest = busyRest // the lane has come to those it postponed before
	}
	t.advance(tx, result)
	return nil
}
