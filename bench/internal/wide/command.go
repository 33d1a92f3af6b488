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

// Command grows one database through the API, and measures on the way.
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

	Connections int           `default:"64" help:"The client's connections."`
	Samples     int           `default:"300" help:"Requests to each read. Writes get a tenth, and commands a hundredth."`
	RunLength   time.Duration `default:"5s" help:"Length of one throughput run, and of one step of the soak."`
}

// A study is a command at work, with all that it has measured so far.
type study struct {
	*Command
	lab     *lab.Lab
	machine string

	sizes      []*size // almost empty, middle, largest
	backlog    []timing
	throughput map[string]report.Sample
	soak       []soakStep
}

// Run runs the command.
func (c *Command) Run(ctx context.Context) error {
	if min(c.Items, c.Users) < currencies || min(c.History, c.Waiting, c.Connections, c.Samples) < 1 || c.RunLength <= 0 {
		return fmt.Errorf("items and users must be at least %d, and the other sizes above zero", currencies)
	}
	return lab.With(ctx, c.Options, func(l *lab.Lab) (err error) {
		s := &study{Command: c, lab: l, throughput: map[string]report.Sample{}}
		if s.machine, err = l.Describe(ctx); err != nil {
			return err
		}
		err = s.inSteps(ctx, population{users: currencies, items: currencies, history: 10},
			step{"an almost empty database", s.measureSize},
			step{"a long outbox", s.measureBacklog})
		if err == nil {
			err = s.inSteps(ctx, population{users: c.Users, items: c.Items, history: c.History},
				step{"fresh throughput", s.measureThroughput(fresh)},
				step{"load to the middle size", s.grow(c.Middle, 0)},
				step{"the middle size", s.measureSize},
				step{"the soak", s.grow(c.Largest, c.Soak)},
				step{"throughput after the soak", s.measureThroughput(soaked)},
				step{"the largest size", s.measureSize})
		}
		fmt.Print("\n", report.Markdown(s.results()...))
		return err
	})
}

type step struct {
	name string
	take func(context.Context, *shop) error
}

// inSteps goes on past a step that fails, as a large database is dear to make again.
func (s *study) inSteps(ctx context.Context, people population, steps ...step) (failures error) {
	started := time.Now()
	sh, err := s.openShop(ctx, people)
	if err != nil {
		return fmt.Errorf("fill the shop: %w", err)
	}
	defer sh.close()
	fmt.Printf("Filled the shop in %v.\n", time.Since(started).Round(time.Second))
	for _, next := range steps {
		fmt.Printf("== %s\n", next.name)
		started = time.Now()
		if err := errors.Join(next.take(ctx, sh), s.save()); err != nil {
			fmt.Fprintf(os.Stderr, "%s FAILED: %v\n", next.name, err)
			failures = errors.Join(failures, fmt.Errorf("%s: %w", next.name, err))
		}
		if ctx.Err() != nil || sh.service == nil {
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
