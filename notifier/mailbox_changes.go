package notifier

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/columns"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

const (
	// Counting this many arrivals takes well under a millisecond. More are filed.
	maxArrivals = 500
	// About 100 ms of work, which is how long the user's other changes wait.
	filingBatch = 10_000
)

// PostCampaignMail puts a campaign's mail in each user's mailbox. It works in the
// caller's transaction, whose job it is to reach nobody twice.
func PostCampaignMail(tx *txretry.Tx, campaign purchase.CampaignID, users []purchase.UserID, at time.Time) {
	var rows columns.Table
	ids := purchase.NewIDSeries(at)
	for _, user := range users {
		rows.Row().UUID(ids.Next()).Text(string(user))
	}
	rows.Queue(tx, `
		INSERT INTO mailbox (mail_id, user_id, campaign_id, created_at)
		SELECT unnest($1::uuid[]), unnest($2::text[]), $3::text, $4::timestamptz`, campaign, at)
}

// MarkRead records when a mail was first read, and returns the mail.
func (m *Mailbox) MarkRead(ctx context.Context, user purchase.UserID, id MailID) (Mail, error) {
	if err := m.change(ctx, user, id, `read_at = coalesce(read_at, now())`); err != nil {
		return Mail{}, err
	}
	return m.Get(ctx, user, id)
}

// Delete removes a mail for good, unless its reward can still be claimed. Deleting it again succeeds.
func (m *Mailbox) Delete(ctx context.Context, user purchase.UserID, id MailID) error {
	mail, err := m.Get(ctx, user, id)
	if err != nil && problem.CodeOf(err) != problem.MailNotFound {
		return err
	}
	if mail.CampaignID != "" {
		switch open, err := m.campaigns.Claimable(ctx, user, []purchase.CampaignID{mail.CampaignID}); {
		case err != nil:
			return err
		case len(open) > 0:
			return problem.New(problem.MailClaimable, "this mail has a reward that is not claimed yet; claim it first")
		}
	}
	if mail.ID != id { // deleted before, or never delivered
		err = m.pool.QueryRow(ctx, `SELECT FROM mailbox_filed WHERE user_id = $1 AND mail_id = $2 AND deleted`, user, id).Scan()
		if errors.Is(err, pgx.ErrNoRows) {
			return noSuchMail(user)
		}
		return err
	}
	return m.change(ctx, user, id, `deleted = true, subject = '', body = ''`)
}

// change files one mail and updates it. Every change ends its being unread.
func (m *Mailbox) change(ctx context.Context, user purchase.UserID, id MailID, assignments string) error {
	_, err := txretry.Run(ctx, m.pool, func(ctx context.Context, tx *txretry.Tx) (struct{}, error) {
		tx.Queue(lockCountSQL, user)
		tx.Queue(fileSQL(`mail_id = $2`), user, id)
		tx.Queue(`
			UPDATE mailbox_counts SET unread = unread - 1 WHERE user_id = $1
			AND EXISTS (SELECT FROM mailbox_filed WHERE user_id = $1 AND mail_id = $2 AND NOT deleted AND read_at IS NULL)`, user, id)
		changed, err := tx.Exec(ctx, `UPDATE mailbox_filed SET `+assignments+` WHERE user_id = $1 AND mail_id = $2`, user, id)
		if err == nil && changed.RowsAffected() == 0 {
			err = noSuchMail(user)
		}
		return struct{}{}, err
	}, txretry.WithIsolation(pgx.ReadCommitted))
	return err
}

const lockCountSQL = `INSERT INTO mailbox_counts AS c (user_id) VALUES ($1) ON CONFLICT (user_id) DO UPDATE SET unread = c.unread WHERE false`

// fileSQL moves the arrivals of user $1 that meet a condition to mailbox_filed, and returns how many.
func fileSQL(condition string) string {
	const columns = `mail_id, created_at, purchase_id, user_id, campaign_id, subject, body`
	return `
		WITH moved AS (DELETE FROM ONLY mailbox WHERE user_id = $1 AND ` + condition + ` RETURNING ` + columns + `),
		filed AS (INSERT INTO mailbox_filed (` + columns + `) TABLE moved ON CONFLICT DO NOTHING RETURNING true)
		UPDATE mailbox_counts SET unread = unread + (SELECT count(*) FROM filed) WHERE user_id = $1
		RETURNING (SELECT count(*) FROM moved)`
}

// countUnread adds the user's arrivals to the count of what is filed. If they
// are many it files them, so that each is paid for once and not at every count.
func (m *Mailbox) countUnread(ctx context.Context, user purchase.UserID) (int64, error) {
	// ORDER BY makes it a plain index scan, which marks the entries of moved mail as dead.
	const countSQL = `
		SELECT count(*), coalesce((SELECT unread FROM mailbox_counts WHERE user_id = $1), 0)
		FROM (SELECT FROM ONLY mailbox WHERE user_id = $1 ORDER BY mail_id LIMIT $2) AS arrivals`
	var arrivals, filed int64
	err := m.pool.QueryRow(ctx, countSQL, user, maxArrivals+1).Scan(&arrivals, &filed)
	if err != nil || arrivals <= maxArrivals {
		return arrivals + filed, err
	}
	for moved := filingBatch; moved == filingBatch; {
		moved, err = txretry.Run(ctx, m.pool, func(ctx context.Context, tx *txretry.Tx) (moved int, err error) {
			tx.Queue(lockCountSQL, user)
			err = tx.QueryRow(ctx, fileSQL(`mail_id = ANY(ARRAY(SELECT mail_id FROM ONLY mailbox WHERE user_id = $1 ORDER BY mail_id LIMIT $2))`),
				user, filingBatch).Scan(&moved)
			return moved, err
		}, txretry.WithIsolation(pgx.ReadCommitted))
		if err != nil {
			return 0, err
		}
	}
	err = m.pool.QueryRow(ctx, countSQL, user, nil).Scan(&arrivals, &filed)
	return arrivals + filed, err
}
