package notifier

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

// MailID names a mail. It has the form of a ledger entry's id, and sorts by time.
type MailID = purchase.EntryID

// A Mail is one message in a player's mailbox.
type Mail struct {
	ID MailID `json:"mail_id"`
	Letter
	CreatedAt  time.Time           `json:"created_at"`
	ReadAt     *time.Time          `json:"read_at"`
	PurchaseID purchase.EntryID    `json:"purchase_id,omitzero"`
	CampaignID purchase.CampaignID `json:"campaign_id,omitzero"`
}

// A Letter is what a mail says, and the reward that a campaign attached to it, if any.
type Letter struct {
	Subject     string          `json:"subject"`
	Body        string          `json:"body"`
	Reward      *purchase.Goods `json:"reward,omitzero"`
	RewardState RewardState     `json:"reward_state,omitzero"`
	ExpiresAt   *time.Time      `json:"expires_at,omitzero"`
}

// RewardState is what has become of a mail's reward: granted, claimable,
// claimed, recalled or expired.
type RewardState string

// Campaigns answers for the campaigns that a user's mail refers to.
type Campaigns interface {
	// Letters returns what each of the campaigns says to the user now.
	Letters(ctx context.Context, user purchase.UserID, campaigns []purchase.CampaignID) (map[purchase.CampaignID]Letter, error)
	// Claimable returns those of the campaigns whose reward the user can claim.
	// A reward that has stopped being claimable never is again.
	Claimable(ctx context.Context, user purchase.UserID, campaigns []purchase.CampaignID) ([]purchase.CampaignID, error)
}

// A Mailbox reads and changes players' mail.
type Mailbox struct {
	pool      *pgxpool.Pool
	campaigns Campaigns
}

// NewMailbox returns the mailboxes of a migrated database.
func NewMailbox(pool *pgxpool.Pool, campaigns Campaigns) *Mailbox {
	return &Mailbox{pool: pool, campaigns: campaigns}
}

// A Filter picks the mail to list.
type Filter string

// The filters.
const (
	AllMail       Filter = ""
	UnreadMail    Filter = "unread"
	ClaimableMail Filter = "claimable"
)

// A Summary counts the mail that waits for a player.
type Summary struct {
	Unread    int64 `json:"unread"`
	Claimable int64 `json:"claimable"`
}

// selectMailSQL merges the mails of user $1 that meet a condition from both
// tables, newest first, up to $2. Filed mail must meet a second one too.
func selectMailSQL(condition, ifFiled string) string {
	const columns = `SELECT mail_id, coalesce(subject, ''), coalesce(body, ''), created_at, purchase_id, coalesce(campaign_id, ''), `
	rest := ` AND ` + condition + ` ORDER BY mail_id DESC LIMIT $2)`
	return `(` + columns + `NULL::timestamptz FROM ONLY mailbox WHERE user_id = $1` + rest + ` UNION ALL
		(` + columns + `read_at FROM mailbox_filed WHERE user_id = $1 AND NOT deleted AND ` + ifFiled + rest + `
		ORDER BY mail_id DESC LIMIT $2`
}

const beforeSQL = `mail_id < coalesce($3::uuid, 'ffffffff-ffff-ffff-ffff-ffffffffffff')`

var (
	allMailSQL    = selectMailSQL(beforeSQL, `true`)
	unreadMailSQL = selectMailSQL(beforeSQL, `read_at IS NULL`)
	theseMailsSQL = selectMailSQL(`mail_id = ANY($3)`, `true`)
)

// List returns up to limit of a user's mails, newest first, from before the
// given one. The zero id starts at the newest.
func (m *Mailbox) List(ctx context.Context, user purchase.UserID, filter Filter, before MailID, limit int) ([]Mail, error) {
	switch filter {
	case AllMail:
		return m.read(ctx, allMailSQL, user, limit, before)
	case UnreadMail:
		return m.read(ctx, unreadMailSQL, user, limit, before)
	case ClaimableMail:
		claimable, err := m.Claimable(ctx, user)
		if err != nil {
			return nil, err
		}
		var ids []MailID
		for _, mail := range claimable {
			if len(ids) < limit && (before == MailID{} || slices.Compare(mail.ID[:], before[:]) < 0) {
				ids = append(ids, mail.ID)
			}
		}
		return m.read(ctx, theseMailsSQL, user, limit, ids)
	default:
		return nil, problem.Invalidf("state must be %s or %s", UnreadMail, ClaimableMail)
	}
}

// Get returns one mail.
func (m *Mailbox) Get(ctx context.Context, user purchase.UserID, id MailID) (Mail, error) {
	found, err := m.read(ctx, theseMailsSQL, user, 1, []MailID{id})
	switch {
	case err != nil:
		return Mail{}, err
	case len(found) == 0:
		return Mail{}, noSuchMail(user)
	}
	return found[0], nil
}

func noSuchMail(user purchase.UserID) error {
	return problem.New(problem.MailNotFound, "user %q has no such mail", user)
}

func (m *Mailbox) read(ctx context.Context, sql string, user purchase.UserID, limit int, which any) ([]Mail, error) {
	var campaigns []purchase.CampaignID
	rows, _ := m.pool.Query(ctx, sql, user, limit, which)
	mails, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (mail Mail, err error) {
		err = row.Scan(&mail.ID, &mail.Subject, &mail.Body, &mail.CreatedAt, &mail.PurchaseID, &mail.CampaignID, &mail.ReadAt)
		if mail.CampaignID != "" {
			campaigns = append(campaigns, mail.CampaignID)
		}
		return mail, err
	})
	if err != nil || campaigns == nil {
		return mails, err
	}
	letters, err := m.campaigns.Letters(ctx, user, campaigns)
	for i := range mails {
		if letter, found := letters[mails[i].CampaignID]; found {
			mails[i].Letter = letter
		}
	}
	return mails, err
}

// A CampaignMail names a mail and the campaign that sent it.
type CampaignMail struct {
	ID       MailID
	Campaign purchase.CampaignID
}

// Claimable returns all the user's mails whose reward can be claimed, newest first.
func (m *Mailbox) Claimable(ctx context.Context, user purchase.UserID) ([]CampaignMail, error) {
	if _, err := m.countUnread(ctx, user); err != nil { // leaves few arrivals to look through
		return nil, err
	}
	return m.claimable(ctx, user)
}

func (m *Mailbox) claimable(ctx context.Context, user purchase.UserID) ([]CampaignMail, error) {
	rows, _ := m.pool.Query(ctx, `
		SELECT mail_id, campaign_id FROM ONLY mailbox WHERE user_id = $1 AND campaign_id IS NOT NULL
		UNION ALL
		SELECT mail_id, campaign_id FROM mailbox_filed WHERE user_id = $1 AND campaign_id IS NOT NULL AND NOT deleted
		ORDER BY mail_id DESC`, user)
	mails, err := pgx.CollectRows(rows, pgx.RowToStructByPos[CampaignMail])
	if err != nil || len(mails) == 0 {
		return nil, err
	}
	campaigns := make([]purchase.CampaignID, len(mails))
	for i, mail := range mails {
		campaigns[i] = mail.Campaign
	}
	open, err := m.campaigns.Claimable(ctx, user, campaigns)
	slices.Sort(open)
	return slices.DeleteFunc(mails, func(mail CampaignMail) bool {
		_, found := slices.BinarySearch(open, mail.Campaign)
		return !found
	}), err
}

// Summary counts a user's mail, in a time that does not grow with their receipts.
func (m *Mailbox) Summary(ctx context.Context, user purchase.UserID) (Summary, error) {
	unread, err := m.countUnread(ctx, user)
	if err != nil {
		return Summary{}, err
	}
	claimable, err := m.claimable(ctx, user)
	return Summary{Unread: unread, Claimable: int64(len(claimable))}, err
}
