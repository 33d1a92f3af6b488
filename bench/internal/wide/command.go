// Package wide is `make bench-wide`: every interface, as the database grows.
package wide

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/purchased/purchased/bench/internal/lab"
	"github.com/purchased/purchased/bench/internal/report"
)

// Command grows three shops through the API, each on servers of its own, and
// measures them by turns: a machine's speed drifts while a database grows.
type Command struct {
	lab.Options
	report.Command
	Store bool `default:"true" negatable:"" help:"Store the results as they come, and rewrite the page."`

	Middle  int           `default:"500000" help:"Purchases at the middle size."`
	Largest int           `default:"5000000" help:"Least purchases at the largest size."`
	Soak    time.Duration `default:"15m" help:"Least time under load before the largest size is measured."`
	History int           `default:"100000" help:"Purchases, and so mails and ledger rows, of the one large user."`
	Items   int           `default:"50000" help:"Items in the catalogue."`
	Users   int           `default:"100000" help:"Other users."`
	Waiting int           `default:"1000000" help:"Events that wait while the monitoring pages are measured."`

	Connections     int           `default:"64" help:"The client's connections."`
	SoakConnections int           `default:"512" help:"Its connections while a database grows, which more of them speed up."`
	Samples         int           `default:"1000" help:"Requests to each read. Writes get a thirtieth, and commands a three-hundredth."`
	RunLength       time.Duration `default:"4s" help:"Length of one run on the fresh database, and of one step of the soak."`
	Sustain         time.Duration `default:"5m" help:"Time under load while the largest size's throughput is measured: one cycle of PostgreSQL's checkpoints."`
}

// A study is a command at work, with all that it has measured so far.
type study struct {
	*Command
	machine string

	sizes      []*size // almost empty, middle, largest
	backlog    []timing
	throughput map[string]report.Sample
	soak       []soakStep
}

// Run runs the command. Only the largest shop heeds --keep and --attach.
func (c *Command) Run(ctx context.Context) error {
	if min(c.Items, c.Users) < currencies || min(c.History, c.Waiting, c.Connections, c.SoakConnections, c.Samples) < 1 || min(c.RunLength, c.Sustain) <= 0 {
		return fmt.Errorf("items and users must be at least %d, and the other sizes above zero", currencies)
	}
	s := &study{Command: c, throughput: map[string]report.Sample{}}
	passing := c.Options
	passing.Keep, passing.Attach = false, ""
	few, many := population{users: currencies, items: currencies, history: 10}, population{users: c.Users, items: c.Items, history: c.History}

	return s.withShop(ctx, c.Options, many, func(large *shop) (err error) {
		if s.machine, err = large.lab.Describe(ctx); err != nil {
			return err
		}
		defer func() { fmt.Print("\n", report.Markdown(s.results()...)) }()
		return s.withShop(ctx, passing, many, func(other *shop) error {
			return s.withShop(ctx, passing, few, func(empty *shop) error {
				return s.inSteps(ctx,
					step{"the soak", func() error { return s.grow(ctx, large, c.Largest, c.Soak, s.recordSoak) }},
					step{"throughput, against a fresh database", func() error { return s.measureThroughput(ctx, large, other) }},
					step{"load to the middle size", func() error { return s.grow(ctx, other, c.Middle, 0, func(soakStep) error { return nil }) }},
					step{"every interface", func() error { return s.measureSizes(ctx, empty, other, large) }},
					step{"a long outbox", func() error { return s.measureBacklog(ctx, empty) }})
			})
		})
	})
}

type step struct {
	name string
	take func() error
}

// inSteps goes on past a step that fails, as a large database is dear to make again.
func (s *study) inSteps(ctx context.Context, steps ...step) (failures error) {
	for _, next := range steps {
		fmt.Printf("== %s\n", next.name)
		started := time.Now()
		if err := errors.Join(next.take(), s.save()); err != nil {
			fmt.Fprintf(os.Stderr, "%s FAILED: %v\n", next.name, err)
			failures = errors.Join(failures, fmt.Errorf("%s: %w", next.name, err))
		}
		if ctx.Err() != nil {
			break
		}
		fmt.Printf("That took %v.\n", time.Since(started).Round(time.Second))
	}
	return failures
}

// save stores every result, empty ones too, so that none of an earlier run is left among them.
func (s *study) save() (err error) {
	if s.Store {
		for _, result := range s.results() {
			err = errors.Join(err, s.Command.Command.Store(&result))
		}
	}
	return err
}
