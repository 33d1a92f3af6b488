package console

import (
	"context"
	"net/http"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/purchase"
)

// A campaignRow is a campaign and what can be done to it.
type campaignRow struct{ campaign.Campaign }

func (c campaignRow) CanPause() bool  { return c.State == campaign.Running }
func (c campaignRow) CanResume() bool { return c.State == campaign.Paused }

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

type campaignsPage struct {
	list[campaignRow]
	From string // an action comes back to the same page
}

func (c *console) campaigns(r *http.Request) (reply, error) {
	rows, err := readList(r, "campaigns", parseID, func(after purchase.CampaignID, limit int) (rows []campaignRow, err error) {
		found, err := c.Campaigns.List(r.Context(), after, limit)
		for _, one := range found {
			rows = append(rows, campaignRow{one})
		}
		return rows, err
	}, func(row campaignRow) purchase.CampaignID { return row.ID })
	return show("campaigns", "Campaigns", campaignsPage{list: rows, From: r.Form.Get("campaigns")}), err
}

func (c *console) confirmCancel(r *http.Request) (reply, error) {
	id, err := parseID[purchase.CampaignID]("id", r.Form.Get("id"))
	if err != nil {
		return reply{}, err
	}
	found, err := c.Campaigns.Get(r.Context(), id)
	return show("campaign-cancel", "Cancel this campaign?", campaignRow{found}), err
}

func steerCampaign(steer func(context.Context, purchase.CampaignID) (campaign.Campaign, error)) handler {
	return func(r *http.Request) (reply, error) {
		id, err := parseID[purchase.CampaignID]("id", r.Form.Get("id"))
		if err == nil {
			_, err = steer(r.Context(), id)
		}
		if from := r.Form.Get("campaigns"); from != "" {
			return redirect(link("/campaigns", "campaigns", from)), err
		}
		return redirect(link("/campaigns")), err
	}
}
