package console

import (
	"cmp"
	"context"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/ops"
	"github.com/purchased/purchased/purchase"
)

// A campaignRow is a campaign and what can be done to it.
type campaignRow struct {
	campaign.Campaign
	Goods []line
}

func (c campaignRow) IsClaimed() bool { return c.Delivery == campaign.OnClaim }
func (c campaignRow) CanResume() bool { return c.State == campaign.Paused }
func (c campaignRow) CanRetry() bool  { return c.Failed > 0 && c.State != campaign.Cancelled }

func (c campaignRow) Tone() tone {
	switch {
	case c.State == campaign.Cancelled || c.Failed > 0:
		return bad
	case c.State == campaign.Done:
		return good
	case c.State == campaign.Running:
		return ""
	default:
		return waiting
	}
}

func (v *visit) campaignRow(found campaign.Campaign) campaignRow {
	return campaignRow{found, v.goods(&found.Reward)}
}

func (c *console) campaigns(v *visit) (reply, error) {
	rows, err := readList(v, "campaigns", parseID, func(after purchase.CampaignID, limit int) ([]campaignRow, error) {
		found, err := c.Campaigns.Newest(v.Context(), after, limit)
		return mapped(found, v.campaignRow), err
	}, func(row campaignRow) purchase.CampaignID { return row.ID })
	return show("campaigns", "Campaigns", rows), err
}

func (c *console) namedCampaign(v *visit) (campaignRow, error) {
	id, err := idField[purchase.CampaignID](v)
	if err != nil {
		return campaignRow{}, err
	}
	found, err := c.Campaigns.Get(v.Context(), id)
	return v.campaignRow(found), err
}

type campaignPage struct {
	campaignRow
	Issued    []total
	Failures  list[campaign.Failure]
	Claimants list[campaign.Claimant]
	Unclaimed list[purchase.UserID]
	History   []logRow
}

// A total can pass any integer type.
type total struct {
	Amount   any
	Currency purchase.Currency
	Named    *namedItem
}

func (c *console) campaign(v *visit) (reply, error) {
	ctx := v.Context()
	found, err := c.namedCampaign(v)
	if err != nil {
		return reply{}, err
	}
	page := campaignPage{campaignRow: found}
	for _, currency := range sortedKeys(found.Total.Currencies) {
		page.Issued = append(page.Issued, total{Amount: found.Total.Currencies[currency], Currency: currency})
	}
	for _, item := range sortedKeys(found.Total.Items) {
		page.Issued = append(page.Issued, total{Amount: found.Total.Items[item], Named: v.items.of(item)})
	}
	var failuresErr, claimantsErr, unclaimedErr error
	if found.Failed > 0 {
		page.Failures, failuresErr = readList(v, "failures", parseID, func(after purchase.UserID, limit int) ([]campaign.Failure, error) {
			return c.Campaigns.Failures(ctx, found.ID, after, limit)
		}, func(failure campaign.Failure) purchase.UserID { return failure.User })
	}
	// These two read the whole list, which is too much for a page that keeps itself current.
	if found.IsClaimed() && !found.State.Underway() {
		page.Claimants, claimantsErr = readList(v, "claimants", parseID, func(after purchase.UserID, limit int) ([]campaign.Claimant, error) {
			return c.Campaigns.Claimants(ctx, found.ID, after, limit)
		}, func(claimant campaign.Claimant) purchase.UserID { return claimant.User })
		page.Unclaimed, unclaimedErr = readList(v, "unclaimed", parseID, func(after purchase.UserID, limit int) ([]purchase.UserID, error) {
			return c.Campaigns.Unclaimed(ctx, found.ID, after, limit)
		}, func(user purchase.UserID) purchase.UserID { return user })
	}
	page.History, err = c.history(v, "campaign", string(found.ID))
	answer := show("campaign", "Campaign "+string(found.ID), page)
	answer.Unchanged = "The campaign is " + string(found.State) + ", and was so before your click."
	if found.State == campaign.Done && !found.CanCancel() {
		answer.Unchanged = "The campaign had reached everybody before your click, and what it paid stays paid."
	}
	return answer, cmp.Or(failuresErr, claimantsErr, unclaimedErr, err)
}

func (c *console) confirmCancel(v *visit) (reply, error) {
	found, err := c.namedCampaign(v)
	return show("campaign-cancel", "Cancel this campaign?", found), err
}

func steer(command func(ops.Campaigns, context.Context, purchase.CampaignID) (campaign.Campaign, error)) handler {
	return func(v *visit) (reply, error) {
		id, idErr := idField[purchase.CampaignID](v)
		store, err := v.desk.Campaigns()
		if err = cmp.Or(idErr, err); err == nil {
			_, err = command(store, v.Context(), id)
		}
		return redirect(link("/campaign", "id", id)), err
	}
}
