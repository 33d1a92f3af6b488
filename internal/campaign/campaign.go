// Package campaign sends a mail and a reward to a list of players, once to each.
//
// A [Store] holds campaigns and takes the operator's and the players' commands.
// A [Worker] delivers: it leases a lane of a running campaign, and commits the
// lane's cursor together with the markers, rewards and mails of the next chunk.
package campaign

import (
	"cmp"
	"time"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

// State is where a campaign stands.
type State string

// A campaign is Done when every recipient has been delivered to or has failed.
const (
	Draft     State = "draft"
	Running   State = "running"
	Paused    State = "paused"
	Cancelled State = "cancelled"
	Done      State = "done"
)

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
	Delivery      Delivery       `json:"delivery"`
	ExpiresAt     *time.Time     `json:"expires_at"`
	PublishEvents bool           `json:"publish_events"`
}

// A Campaign is its content and its progress.
type Campaign struct {
	ID purchase.CampaignID `json:"campaign_id"`
	Content
	State      State     `json:"state"`
	Recipients int64     `json:"recipients"`
	Delivered  int64     `json:"delivered"`
	Failed     int64     `json:"failed"`
	CreatedAt  time.Time `json:"created_at"`
	// Version rises with each change to a draft's content or list.
	Version int64 `json:"version"`
}

// A Failure is a recipient who got neither mail nor reward.
type Failure struct {
	User   purchase.UserID `json:"user_id"`
	Code   problem.Code    `json:"code"`
	Detail string          `json:"detail"`
}

func (c *Content) check() error {
	switch parts := len(c.Reward.Currencies) + len(c.Reward.Items); {
	case parts == 0 || parts > maxRewardParts:
		return problem.Invalidf("reward must name from 1 to %d currencies and items", maxRewardParts)
	case c.Delivery != OnGrant && c.Delivery != OnClaim:
		return problem.Invalidf("delivery must be %q or %q", OnGrant, OnClaim)
	case c.Delivery == OnGrant && c.ExpiresAt != nil:
		return problem.Invalidf("expires_at needs the delivery %q: a granted reward is paid at once and cannot expire", OnClaim)
	}
	return cmp.Or(purchase.CheckText("subject", c.Subject, maxSubjectBytes), purchase.CheckText("body", c.Body, maxBodyBytes), c.Reward.Check("reward"))
}

// Equal reports whether both mean the same, with times as precise as they are stored.
func (c *Content) Equal(other *Content) bool {
	sameExpiry := c.ExpiresAt == other.ExpiresAt ||
		c.ExpiresAt != nil && other.ExpiresAt != nil && c.ExpiresAt.UnixMicro() == other.ExpiresAt.UnixMicro()
	return sameExpiry && c.Subject == other.Subject && c.Body == other.Body &&
		c.Delivery == other.Delivery && c.PublishEvents == other.PublishEvents &&
		c.Reward.Equal(other.Reward)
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
