package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/purchased/purchased/internal/campaign"
)

type campaignCommand struct {
	Send     campaignSendCommand     `cmd:"" help:"Upload a list, show a preview, then send and follow. Safe to run again."`
	Status   campaignStatusCommand   `cmd:"" help:"Show a campaign's progress, or every campaign's."`
	Pause    campaignPauseCommand    `cmd:"" help:"Stop delivering until resumed."`
	Resume   campaignResumeCommand   `cmd:"" help:"Go on after a pause."`
	Cancel   campaignCancelCommand   `cmd:"" help:"Stop for good, and recall unclaimed rewards."`
	Failures campaignFailuresCommand `cmd:"" help:"List the recipients who could not be paid, and why."`
	Retry    campaignRetryCommand    `cmd:"" help:"Try the failed recipients again."`
}

// oneCampaign is embedded by commands about one campaign.
type oneCampaign struct {
	operator
	reporting
	ID string `arg:"" help:"The campaign's id, such as outage-2027-01."`
}

func (c *oneCampaign) path() string { return "/campaigns/" + url.PathEscape(c.ID) }

func (c *oneCampaign) get(ctx context.Context) (found campaign.Campaign, err error) {
	err = c.call(ctx, http.MethodGet, c.path(), nil, &found)
	return found, err
}

// steer has no limit on time, as a start or a retry takes as long as its list.
func (c *oneCampaign) steer(ctx context.Context, action string) (result campaign.Campaign, err error) {
	err = c.send(ctx, http.MethodPost, c.path()+"/"+action, http.NoBody, &result)
	return result, err
}

func (c *oneCampaign) steerAndReport(ctx context.Context, env *Env, action string) error {
	result, err := c.steer(ctx, action)
	if err != nil {
		return err
	}
	return c.report(env, result, func(out io.Writer) { printProgress(out, &result) })
}

func printProgress(out io.Writer, c *campaign.Campaign) {
	state, claims := string(c.State), ""
	if c.State == campaign.Scheduled {
		state += " for " + c.StartsAt.Format(time.RFC3339)
	}
	if c.Delivery == campaign.OnClaim {
		claims = fmt.Sprintf(", %d claimed", c.Claimed)
	}
	if c.Recalled > 0 {
		claims += fmt.Sprintf(", %d recalled", c.Recalled)
	}
	fmt.Fprintf(out, "Campaign %q is %s: %d of %d delivered, %d failed%s.\n", c.ID, state, c.Delivered, c.Recipients, c.Failed, claims)
}

type campaignStatusCommand struct {
	operator
	reporting
	ID string `arg:"" optional:"" help:"The campaign's id."`
}

func (c *campaignStatusCommand) Run(ctx context.Context, env *Env) error {
	if c.ID != "" {
		found, err := (&oneCampaign{operator: c.operator, ID: c.ID}).get(ctx)
		if err != nil {
			return err
		}
		return c.report(env, found, func(out io.Writer) { printProgress(out, &found) })
	}
	all, err := listAll[campaign.Campaign](ctx, c.operator, "/campaigns")
	if err != nil {
		return err
	}
	return c.report(env, all, func(out io.Writer) {
		if len(all) == 0 {
			fmt.Fprintln(out, "No campaigns.")
		}
		for i := range all {
			printProgress(out, &all[i])
		}
	})
}

type campaignPauseCommand struct{ oneCampaign }

func (c *campaignPauseCommand) Run(ctx context.Context, env *Env) error {
	return c.steerAndReport(ctx, env, "pause")
}

type campaignResumeCommand struct{ oneCampaign }

func (c *campaignResumeCommand) Run(ctx context.Context, env *Env) error {
	found, err := c.get(ctx)
	if err != nil {
		return err
	}
	if found.State == campaign.Draft {
		return fmt.Errorf("campaign %q is a draft; start it with `purchased campaign send`, which shows a preview first", c.ID)
	}
	return c.steerAndReport(ctx, env, "start")
}

type campaignCancelCommand struct{ oneCampaign }

func (c *campaignCancelCommand) Run(ctx context.Context, env *Env) error {
	return c.steerAndReport(ctx, env, "cancel")
}

type campaignRetryCommand struct{ oneCampaign }

func (c *campaignRetryCommand) Run(ctx context.Context, env *Env) error {
	return c.steerAndReport(ctx, env, "retry")
}

type campaignFailuresCommand struct{ oneCampaign }

func (c *campaignFailuresCommand) Run(ctx context.Context, env *Env) error {
	failures, err := listAll[campaign.Failure](ctx, c.operator, c.path()+"/failures")
	if err != nil {
		return err
	}
	return c.report(env, failures, func(out io.Writer) {
		if len(failures) == 0 {
			fmt.Fprintln(out, "No failures.")
		}
		for _, failure := range failures {
			fmt.Fprintf(out, "%q\t%s\t%q\n", failure.User, failure.Code, failure.Detail)
		}
	})
}
