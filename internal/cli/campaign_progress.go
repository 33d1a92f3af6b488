package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/httpapi"
)

const (
	progressPoll = 200 * time.Millisecond
	// A log gets a line this often, where a terminal gets a moving bar.
	progressLogInterval = 5 * time.Second
	// Long enough for the service to restart.
	progressPatience = time.Minute

	stillRunning = "the campaign goes on in the service, and the same command picks up its progress"
)

// follow shows progress for as long as the campaign is running.
func (c *campaignSendCommand) follow(ctx context.Context, env *Env, last campaign.Campaign) (campaign.Campaign, error) {
	if last.State != campaign.Running {
		return last, nil
	}
	show, finish := newProgress(env, &last)
	defer finish()
	for answered := time.Now(); last.State == campaign.Running; {
		select {
		case <-time.After(progressPoll):
		case <-ctx.Done():
			return last, errors.New("interrupted; " + stillRunning)
		}
		var problem *httpapi.Problem
		switch now, err := c.get(ctx); {
		case err == nil:
			last, answered = now, time.Now()
			show(&last)
		case errors.As(err, &problem) && problem.Status < http.StatusInternalServerError, time.Since(answered) > progressPatience:
			return last, fmt.Errorf("%w; %s", err, stillRunning)
		}
	}
	return last, nil
}

func newProgress(env *Env, first *campaign.Campaign) (show func(*campaign.Campaign), finish func()) {
	if !isTerminal(env.Stderr) {
		logged := time.Now()
		return func(c *campaign.Campaign) {
			if time.Since(logged) >= progressLogInterval {
				logged = time.Now()
				printProgress(env.Stderr, c)
			}
		}, func() {}
	}
	// The bar covers what is left, so that an earlier run's work does not inflate the rate.
	before := first.Delivered + first.Failed
	bar := progressbar.NewOptions64(max(1, first.Recipients-before),
		progressbar.OptionSetWriter(env.Stderr), progressbar.OptionShowCount(), progressbar.OptionShowIts(),
		progressbar.OptionSetItsString("players"), progressbar.OptionSetPredictTime(true), progressbar.OptionSetWidth(20),
		progressbar.OptionSetRenderBlankState(true)) // starts its clock now, and not at the first step
	// Drawing can fail only on a closed terminal.
	return func(c *campaign.Campaign) { _ = bar.Set64(max(0, c.Delivered+c.Failed-before)) }, func() { fmt.Fprintln(env.Stderr) }
}
