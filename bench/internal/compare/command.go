// Package compare is `make bench`: purchased against its peers and its targets.
package compare

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/purchased/purchased/bench/internal/lab"
	"github.com/purchased/purchased/bench/internal/report"
)

// Setup is what comparing and tuning share.
type Setup struct {
	lab.Options
	report.Command
	Peer        string            `default:"bin/peer" type:"path" help:"The build of the peers."`
	Knobs       map[string]string `placeholder:"PEER=FLAGS" help:"Flags for a peer, over its tuned ones: river='--pool=16 --workers=50'."`
	Users       int               `default:"100000" help:"Users with a wallet."`
	Items       int               `default:"1000" help:"Items of the spread workload."`
	Connections int               `default:"64" help:"The client's connections."`
	WarmUp      time.Duration     `default:"500ms" help:"Load before each run, not measured."`
}

// Command measures workloads.
type Command struct {
	Setup
	Workloads []string `short:"w" default:"${workloads}" enum:"${workloads}" help:"Any of ${enum}."`
	Systems   []string `short:"s" enum:"ours,river,river-serializable,watermill" help:"Only these, of ${enum}. Nothing is stored."`
	Against   string   `type:"existingfile" placeholder:"BINARY" help:"Alternate with another build of purchased in place of the peers, in the workloads from spread to two-flash. Nothing is stored."`
	Store     bool     `default:"true" negatable:"" help:"Store the results and rewrite the page."`

	Pairs      int     `short:"p" default:"5" help:"Runs of each system. Workloads without a peer take at most 3."`
	Seconds    float64 `default:"5" help:"Length of a run."`
	Crowd      int     `default:"2000" help:"Connections of the crowd workload."`
	Events     int     `default:"1000000" help:"Events of the drain workload. The blocked workload scales with it."`
	Recipients int     `default:"1000000" help:"Recipients of the campaign workload."`
}

type workload struct {
	name    string
	measure func(*bench, context.Context, *report.Result) error
}

var workloads = []workload{
	{"spread", (*bench).spread},
	{"subscribed", (*bench).subscribed},
	{"flash", (*bench).flash},
	{"spread-flush", (*bench).spreadFlush},
	{"flash-flush", (*bench).flashFlush},
	{"bundle", (*bench).bundle},
	{"wallet", (*bench).wallet},
	{"single", (*bench).single},
	{"steady", (*bench).steady},
	{"two-spread", (*bench).twoSpread},
	{"two-flash", (*bench).twoFlash},
	{"drain", (*bench).drain},
	{"blocked", (*bench).blocked},
	{"crowd", (*bench).crowd},
	{"catalogue", (*bench).catalogue},
	{"campaign", (*bench).campaign},
	{"busy-campaign", (*bench).busyCampaign},
	{"txretry", (*bench).txretry},
}

// WorkloadNames lists the workloads, with commas between.
func WorkloadNames() string {
	var names []string
	for _, w := range workloads {
		names = append(names, w.name)
	}
	return strings.Join(names, ",")
}

// A bench is a command at work.
type bench struct {
	*Command
	lab   *lab.Lab
	tuned tuning
}

func (c *Command) with(ctx context.Context, work func(*bench) error) error {
	if min(c.Pairs, c.Users, c.Items, c.Connections) < 1 || c.Seconds <= 0 || c.WarmUp <= 0 {
		return errors.New("pairs, users, items, connections, seconds and warm-up must be above zero")
	}
	tuned, err := readTuning(c.Results)
	if err != nil {
		return err
	}
	return lab.With(ctx, c.Options, func(l *lab.Lab) error { return work(&bench{Command: c, lab: l, tuned: tuned}) })
}

// Run measures each workload, and goes on past one that fails.
func (c *Command) Run(ctx context.Context) error {
	const smallest = 100 // so that a tenth of a tenth is something
	if min(c.Crowd, c.Events, c.Recipients) < smallest {
		return fmt.Errorf("crowd, events and recipients must be at least %d", smallest)
	}
	return c.with(ctx, func(b *bench) (failures error) {
		machine, err := b.lab.Describe(ctx)
		if err != nil {
			return err
		}
		for position, w := range workloads {
			if !slices.Contains(c.Workloads, w.name) || ctx.Err() != nil {
				continue
			}
			fmt.Printf("== %s\n", w.name)
			if err := b.measure(ctx, w, report.Result{Suite: report.Compare, Name: w.name, Position: position, Machine: machine}); err != nil {
				fmt.Fprintf(os.Stderr, "%s FAILED: %v\n", w.name, err)
				failures = errors.Join(failures, fmt.Errorf("%s: %w", w.name, err))
			}
		}
		return failures
	})
}

func (b *bench) measure(ctx context.Context, w workload, result report.Result) error {
	started := time.Now()
	if err := w.measure(b, ctx, &result); err != nil {
		return err
	}
	fmt.Printf("\n%s%s took %v.\n\n", report.Markdown(result), w.name, time.Since(started).Round(time.Second))
	if !b.Store || b.Against != "" || len(b.Systems) > 0 {
		return nil
	}
	return b.Setup.Store(&result)
}

// rounds is how often a workload without a peer is run.
func (b *bench) rounds() int { return min(b.Pairs, 3) }

func (b *bench) duration() time.Duration { return time.Duration(b.Seconds * float64(time.Second)) }
