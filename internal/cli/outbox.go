package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/purchased/purchased/internal/httpapi"
	"github.com/purchased/purchased/internal/ops"
	"github.com/purchased/purchased/outbox"
)

type outboxCommand struct {
	Status  outboxStatusCommand  `cmd:"" help:"Count the events that are not finished."`
	Dead    outboxDeadCommand    `cmd:"" help:"List dead letters, from the dispatcher and from consumers."`
	Redrive outboxRedriveCommand `cmd:"" help:"Try dead letters again."`
	Skip    outboxSkipCommand    `cmd:"" help:"Give up on dead letters, which frees the events behind them."`
}

type outboxStatusCommand struct {
	operator
	reporting
}

func (c *outboxStatusCommand) Run(ctx context.Context, env *Env) error {
	var backlog outbox.Backlog
	if err := c.call(ctx, http.MethodGet, "/outbox", nil, &backlog); err != nil {
		return err
	}
	return c.report(env, backlog, func(out io.Writer) {
		oldest := time.Duration(backlog.OldestAgeSeconds * float64(time.Second)).Round(time.Millisecond)
		fmt.Fprintf(out, "pending    %d\nin flight  %d\nfailed     %d\ndead       %d\noldest     %v\n",
			backlog.Pending, backlog.InFlight, backlog.Failed, backlog.Dead, oldest)
		if backlog.ForSubscribers > 0 {
			fmt.Fprintf(out, "Of these, %d have reached our own queues, and wait only for subscribers.\n", backlog.ForSubscribers)
		}
	})
}

type outboxDeadCommand struct {
	operator
	reporting
}

func (c *outboxDeadCommand) Run(ctx context.Context, env *Env) error {
	letters, err := listAll[outbox.DeadLetter](ctx, c.operator, "/outbox/dead")
	if err != nil {
		return err
	}
	return c.report(env, letters, func(out io.Writer) {
		if len(letters) == 0 {
			fmt.Fprintln(out, "No dead letters.")
			return
		}
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "ID\tFROM\tEVENT\tTYPE\tUSER\tWAITING\tERROR")
		for _, l := range letters {
			// Quoted: a message can carry anything, a terminal's escape codes included.
			fmt.Fprintf(table, "%d\t%s\t%q\t%q\t%q\t%d\t%q\n", l.ID, cmp.Or(l.Consumer, "dispatcher"), l.EventID, l.Type, l.Aggregate, l.Waiting, l.Error)
		}
		_ = table.Flush() // like the prints above, it can fail only on a closed output
	})
}

type letterAction struct {
	operator
	reporting
	ID     outbox.LetterID `arg:"" optional:"" help:"A dead letter's id, from: purchased outbox dead"`
	All    bool            `help:"Every dead letter."`
	Reason string          `help:"Why, for the record."`
}

func (c *letterAction) Validate() error {
	if c.All == (c.ID != 0) {
		return errors.New("give a dead letter's id, or --all")
	}
	return nil
}

func (c *letterAction) act(ctx context.Context, env *Env, action, done string) error {
	letters := ops.AllLetters
	if !c.All {
		letters = strconv.FormatInt(int64(c.ID), 10)
	}
	var acted httpapi.LettersActedOn
	if err := c.call(ctx, http.MethodPost, "/outbox/dead/"+letters+"/"+action, map[string]string{"reason": c.Reason}, &acted); err != nil {
		return err
	}
	return c.report(env, acted, func(out io.Writer) { fmt.Fprintf(out, "Dead letters %s: %d\n", done, acted.Letters) })
}

type outboxRedriveCommand struct{ letterAction }

func (c *outboxRedriveCommand) Run(ctx context.Context, env *Env) error {
	return c.act(ctx, env, "redrive", "redriven")
}

type outboxSkipCommand struct{ letterAction }

func (c *outboxSkipCommand) Run(ctx context.Context, env *Env) error {
	return c.act(ctx, env, "skip", "skipped")
}
