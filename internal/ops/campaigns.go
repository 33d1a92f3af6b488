package ops

import (
	"context"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// Campaigns is a store whose commands are recorded as one caller's.
type Campaigns struct {
	*campaign.Store
	actor purchase.Actor
}

// Campaigns returns the caller's means to steer campaigns.
func (d Desk) Campaigns() (Campaigns, error) {
	if err := d.caller.Require(Managers); err != nil {
		return Campaigns{}, err
	}
	return Campaigns{d.office.Campaigns.Recording(d.recordCampaign), d.caller.Name}, nil
}

// Start makes the caller the actor of the campaign's payments.
func (c Campaigns) Start(ctx context.Context, id purchase.CampaignID, options campaign.StartOptions) (campaign.Campaign, error) {
	options.Actor = c.actor
	return c.Store.Start(ctx, id, options)
}

func (d Desk) recordCampaign(tx *txretry.Tx, change campaign.Change) {
	d.record(tx, Record{
		Action: Action("campaign." + change.Action), Subject: string(change.After.ID),
		Details: Details{Changes: differences(steered(change.Before), steered(change.After))},
	})
}

// steered is the part of a campaign that commands change.
func steered(c campaign.Campaign) any {
	return struct {
		campaign.Content
		State      campaign.State `json:"state"`
		AllPlayers bool           `json:"all_players"`
		Recipients int64          `json:"recipients"`
		Failed     int64          `json:"failed"`
		Recalled   int64          `json:"recalled"`
	}{c.Content, c.State, c.AllPlayers, c.Recipients, c.Failed, c.Recalled}
}
