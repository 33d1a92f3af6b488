package campaign

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/notifier"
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
	marked, err := t.mark(ctx, tx)
	if marked == nil || err != nil {
		return none, err
	}
	outcomes, now, err := t.grant(ctx, tx, marked)
	if err != nil {
		return none, err
	}
	var reached []purchase.UserID
	var failures []Failure
	for i, recipient := range marked {
		if refusal := outcomes[i].Refusal; refusal != nil {
			failures = append(failures, Failure{User: recipient.User, Code: refusal.Code, Detail: refusal.Detail})
		} else {
			reached = append(reached, recipient.User)
		}
	}
	notifier.PostCampaignMail(tx, t.campaign, reached, now)
	t.recordFailures(tx, failures...)
	t.advance(tx, tally{delivered: len(reached), failed: len(failures), stride: min(2*t.stride, chunkSize)})
	return none, nil
}

type recipient struct {
	User  purchase.UserID
	Share share
}

// mark claims the markers of the turn's users, and returns those who had none.
// It returns nil if the lane is no longer this turn's.
func (t *turn) mark(ctx context.Context, tx *txretry.Tx) ([]recipient, error) {
	if held, err := t.hold(ctx, tx); !held {
		return nil, err
	}
	rows, _ := tx.Query(ctx, `
		INSERT INTO campaign_deliveries (campaign_id, user_id, share) SELECT $1::text, unnest($2::text[]), unnest($3::text[])
		ON CONFLICT DO NOTHING RETURNING user_id, coalesce(share, '')`, t.campaign, t.users, t.shares)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (r recipient, err error) {
		err = row.Scan(&r.User, &r.Share)
		return r, err
	})
}

// grant pays what comes with the mail, if anything, and returns the database's time.
func (t *turn) grant(ctx context.Context, tx *txretry.Tx, recipients []recipient) (outcomes []purchase.Outcome, now time.Time, err error) {
	if !t.terms.grants() {
		err = tx.QueryRow(ctx, `SELECT clock_timestamp()`).Scan(&now)
		return make([]purchase.Outcome, len(recipients)), now, err
	}
	payments := make([]purchase.Payment, len(recipients))
	for i, recipient := range recipients {
		if payments[i], err = t.terms.payment(t.campaign, recipient.User, recipient.Share); err != nil {
			return nil, now, err
		}
	}
	return purchase.Pay(ctx, tx, payments)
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
	marked, err := t.mark(ctx, tx)
	if marked == nil || err != nil {
		return err
	}
	for _, recipient := range marked {
		t.recordFailures(tx, Failure{User: recipient.User, Code: code, Detail: detail})
	}
	t.advance(tx, tally{failed: len(marked), stride: 1})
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
	tx.Queue(`INSERT INTO campaign_chunks (campaign_id, lane, round, users, shares) VALUES ($1, $2, $3, $4, $5)`,
		t.campaign, t.lane, t.round+1, t.users, t.shares)
	result := tally{postponed: 1, stride: 1}
	if t.round > 0 && t.chunkLen == 1 {
		result.rest = busyRest // the lane has come to those it postponed before
	}
	t.advance(tx, result)
	return nil
}
