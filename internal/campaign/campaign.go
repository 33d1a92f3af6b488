// Package campaign sends a mail and a reward to a list of players, once to each.
//
// A [Store] holds campaigns and takes the operator's and the players' commands.
// A [Worker] delivers: it leases a lane of a running campaign, and commits the
// lane's cursor together with the markers, rewards and mails of the next chunk.
package campaign

import (
	"cmp"
	"time"

	"github.com/purchased/purchased/internal/campaign/roster"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

// State is where a campaign stands.
type State string

// A campaign is Scheduled once started, until its start time. It is Done when every recipient has been delivered to or has failed.
const (
	Draft     State = "draft"
	Scheduled State = "scheduled"
	Running   State = "running"
	Paused    State = "paused"
	Cancelled State = "cancelled"
	Done      State = "done"
)

// Underway holds if the campaign will deliver with no further command.
func (s State) Underway() bool { return s == Scheduled || s == Running }

// Delivery says when the reward is paid.
type Delivery string

// OnGrant pays with the mail; OnClaim when the player asks.
const (
	OnGrant Delivery = "grant"
	OnClaim Delivery = "claim"
)

const (
	maxSubjectBytes = 256
	maxBodyBytes    = 16 << 10
	maxRewardParts  = 100
)

// Content is what a campaign sends. It is fixed once the campaign starts.
type Content struct {
	Subject       string         `json:"subject"`
	Body          string         `json:"body"`
	Reward        purchase.Goods `json:"reward"`
	RewardColumns Columns        `json:"reward_columns"`
	Delivery      Delivery       `json:"delivery"`
	StartsAt      *time.Time     `json:"starts_at"`
	ExpiresAt     *time.Time     `json:"expires_at"`
	PublishEvents bool           `json:"publish_events"`
}

// A Campaign is its content and its progress.
type Campaign struct {
	ID purchase.CampaignID `json:"campaign_id"`
	Content
	State      State `json:"state"`
	AllPlayers bool  `json:"all_players"`
	Recipients int64 `json:"recipients"`
	Delivered  int64 `json:"delivered"`
	Failed     int64 `json:"failed"`
	Claimed    int64 `json:"claimed"`
	// Recalled counts the rewards that a cancel left unclaimed.
	Recalled  int64     `json:"recalled"`
	Total     Total     `json:"total"`
	CreatedAt time.Time `json:"created_at"`
	// StartedBy is the actor of its payments. It means nothing in a draft.
	StartedBy purchase.Actor `json:"-"`
	// Version rises with each change to a draft's content or list.
	Version int64 `json:"version"`
}

// HasReward holds unless the campaign is only a mail.
func (c *Content) HasReward() bool { return c.Reward.Len()+c.RewardColumns.Len() > 0 }

func (c *Content) tariff() *tariff { return newTariff(c.Reward, c.RewardColumns) }

func (c *Campaign) terms() *terms {
	return &terms{tariff: c.tariff(), delivery: c.Delivery, publishEvents: c.PublishEvents, actor: c.StartedBy}
}

func (c *Content) check() error {
	switch {
	case c.Reward.Len()+c.RewardColumns.Len() > maxRewardParts:
		return problem.Invalidf("reward may name at most %d currencies and items", maxRewardParts)
	case c.Delivery != OnGrant && c.Delivery != OnClaim:
		return problem.Invalidf("delivery must be %q or %q", OnGrant, OnClaim)
	case !c.HasReward() && (c.Delivery == OnClaim || c.PublishEvents):
		return problem.Invalidf("a mail with no reward has nothing to claim and no payment to publish; name a reward, or leave out delivery and publish_events")
	case c.Delivery == OnGrant && c.ExpiresAt != nil:
		return problem.Invalidf("expires_at needs the delivery %q: a granted reward is paid at once and cannot expire", OnClaim)
	case c.StartsAt != nil && c.expiredAt(*c.StartsAt):
		return problem.Invalidf("expires_at must be after starts_at")
	}
	return cmp.Or(purchase.CheckText("subject", c.Subject, maxSubjectBytes), purchase.CheckText("body", c.Body, maxBodyBytes),
		purchase.CheckTime("starts_at", c.StartsAt), purchase.CheckTime("expires_at", c.ExpiresAt), c.Reward.Check("reward"), c.RewardColumns.check(c.Reward))
}

// Equal reports whether both mean the same, with times as precise as they are stored.
func (c *Content) Equal(other *Content) bool {
	return sameTime(c.StartsAt, other.StartsAt) && sameTime(c.ExpiresAt, other.ExpiresAt) && c.Subject == other.Subject && c.Body == other.Body &&
		c.Delivery == other.Delivery && c.PublishEvents == other.PublishEvents && c.RewardColumns.equal(other.RewardColumns) &&
		c.Reward.Equal(other.Reward)
}

func sameTime(a, b *time.Time) bool {
	return a == b || a != nil && b != nil && a.UnixMicro() == b.UnixMicro()
}

// rowAmounts says what a file must give for each recipient.
func (c *Content) rowAmounts() roster.Amounts {
	return roster.Amounts{Headings: c.tariff().headings(c.RewardColumns), Optional: c.Reward.Len() > 0 || c.RewardColumns.Len() == 0}
}

// readsFilesAs holds if a list that was read for one is right for the other.
func (c *Content) readsFilesAs(other *Content) bool {
	return c.RewardColumns.equal(other.RewardColumns) && c.rowAmounts().Optional == other.rowAmounts().Optional
}

func (c *Content) expiredAt(now time.Time) bool {
	return c.ExpiresAt != nil && !now.Before(*c.ExpiresAt)
}

// CanCancel holds unless the campaign is cancelled, or has paid everybody.
func (c Campaign) CanCancel() bool {
	return c.State != Cancelled && (c.State != Done || c.Delivery == OnClaim || c.Failed > 0)
}

func (c *Campaign) refuseIfCancelled() error {
	if c.State == Cancelled {
		return problem.New(problem.CampaignCancelled, "campaign %q was cancelled, which is final; send under another id", c.ID)
	}
	return nil
}

func (c *Campaign) refuseIfChanged(previewed int64) error {
	if previewed != 0 && previewed != c.Version {
		return problem.New(problem.CampaignChanged, "campaign %q was changed after version %d, so this request did not start it; preview it again", c.ID, previewed)
	}
	return nil
}

func (c *Campaign) refuseIfDraft() error {
	if c.State == Draft {
		return problem.New(problem.CampaignNotStarted, "campaign %q is a draft; start it first", c.ID)
	}
	return nil
}
