package compare

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/purchased/purchased/bench/internal/lab"
	"github.com/purchased/purchased/bench/internal/report"
)

// onQueues calls work with an empty outbox and two subscribers' empty queues.
func (b *bench) onQueues(ctx context.Context, work func(*lab.Database) error) error {
	db, err := b.lab.Fresh(ctx, b.Binary)
	if err != nil {
		return err
	}
	defer db.Close()
	return b.withSubscribers(subscribers, func() error { return work(db) })
}

// dispatch preloads events, and times a new dispatcher that sends them to bare
// consumers. It fails unless the outbox then holds just the blocked events.
func (b *bench) dispatch(ctx context.Context, db *lab.Database, label string, events, blocked int) (flow, error) {
	if err := errors.Join(db.Preload(ctx, events, b.anyUser), db.Checkpoint(ctx)); err != nil {
		return flow{}, err
	}
	var dispatcher *lab.Service
	before := b.lab.CPU()
	result, err := b.receive(ctx, events, func(context.Context) (_ time.Time, err error) {
		if dispatcher, err = b.lab.Start(ctx, db, b.Binary, "serve", "--roles=dispatcher"); err != nil {
			return time.Time{}, err
		}
		return dispatcher.ReadyAt, nil
	})
	if dispatcher != nil {
		defer dispatcher.Stop()
	}
	if err != nil {
		return result, err
	}
	printDrain(label, result.rate(), b.lab.CPU(dispatcher).MicrosEach(before, events))
	_, err = lab.Await(ctx, events, func() (int, error) {
		left, err := db.Count(ctx, lab.WaitingSQL)
		return events + blocked - left, err
	})
	return result, errors.Join(err, db.Expect(ctx, map[string]int{lab.WaitingSQL: blocked}))
}

func printDrain(label string, rate float64, cpu lab.CPU) {
	fmt.Println(report.Text("%-18s %7.0f/s  µs each: client %.0f, service %.0f, PostgreSQL %.0f, RabbitMQ %.0f",
		label, rate, cpu.Client, cpu.Service, cpu.Postgres, cpu.RabbitMQ))
}

func (b *bench) brokerAlone(ctx context.Context, events int) (float64, error) {
	before := b.lab.CPU()
	carried, err := b.receive(ctx, events, func(ctx context.Context) (time.Time, error) { return b.publishBare(ctx, events) })
	if err != nil {
		return 0, err
	}
	printDrain("broker alone", carried.rate(), b.lab.CPU().MicrosEach(before, events))
	return carried.rate(), nil
}

// drainWithEffects is the rate of the whole pipeline, into mail and counters.
func (b *bench) drainWithEffects(ctx context.Context, events int) (float64, error) {
	db, err := b.lab.Fresh(ctx, b.Binary)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	if err := errors.Join(db.Preload(ctx, events, b.anyUser), db.EnterWaiting(ctx), db.Checkpoint(ctx)); err != nil {
		return 0, err
	}
	before := b.lab.CPU()
	pipeline, err := b.lab.Start(ctx, db, b.Binary, "serve")
	if err != nil {
		return 0, err
	}
	defer pipeline.Kill()
	drained, err := db.AwaitEffects(ctx, events)
	if err != nil {
		return 0, err
	}
	rate := float64(events) / drained.Sub(pipeline.ReadyAt).Seconds()
	printDrain("with effects", rate, b.lab.CPU(pipeline).MicrosEach(before, events))
	return rate, checkEffects(ctx, db, events)
}

func (b *bench) drain(ctx context.Context, result *report.Result) error {
	result.Title = report.Text("Draining %d waiting events", b.Events)
	fewer := b.Events / 5
	alone := make(report.Sample, 2)
	var dispatched flow
	err := b.onQueues(ctx, func(db *lab.Database) (err error) {
		if _, err = b.brokerAlone(ctx, b.Events/50+10); err != nil { // to warm it
			return err
		}
		if alone[0], err = b.brokerAlone(ctx, fewer); err != nil {
			return err
		}
		if dispatched, err = b.dispatch(ctx, db, "dispatcher", b.Events, 0); err != nil {
			return err
		}
		alone[1], err = b.brokerAlone(ctx, fewer)
		return err
	})
	if err != nil {
		return err
	}
	withEffects, err := b.drainWithEffects(ctx, fewer)
	if err != nil {
		return err
	}
	share, first, last := 100*dispatched.rate()/alone.Median(), dispatched.tenthRate(0), dispatched.tenthRate(9)
	apart := max(first/last, last/first)
	result.Judge("rate as a share of the broker alone", "at least 60%",
		report.Text("%.0f%%: %.0f /s against %s", share, dispatched.rate(), alone.Show("%.0f", " /s")), share >= 60)
	result.Judge("first tenth and last tenth", "within 1.5×", report.Text("%.2f×: %.0f /s and %.0f /s", apart, first, last), apart <= 1.5)
	result.Note("into mail and counters, with no subscriber", report.Text("%.0f /s, %.0f%% of the broker alone", withEffects, 100*withEffects/alone.Median()))
	result.Method = report.Text("One run. Purchase events of %d users go, one message each, through two subscribers' quorum queues to consumers that only acknowledge. The dispatcher fills the service's own queues as well."+
		" The broker alone is a bare publisher of the same messages, with %d unconfirmed at most, into the same queues and consumers;"+
		" it carries %d events before the dispatcher's run and again after. The run with effects has %d events and the service's own consumers.",
		b.Users, publishWindow, fewer, fewer)
	return nil
}

// block puts events behind one dead head, and one event behind a dead head for each of users.
func block(ctx context.Context, db *lab.Database, events, users int) (rows int, err error) {
	var n int
	nextUser := func() string {
		n++
		return "blocked" + strconv.Itoa(n%users)
	}
	stuck := func() string { return "stuck" }
	err = errors.Join(db.AppendDead(ctx, append(lab.PurchaseEvents(users, nextUser), lab.PurchaseEvents(1, stuck)...)...),
		db.Preload(ctx, events, stuck), db.Preload(ctx, users, nextUser))
	return 1 + events + 2*users, err
}

func (b *bench) blocked(ctx context.Context, result *report.Result) error {
	events, users := b.Events/10, b.Events/100
	result.Title = report.Text("%d events behind a DEAD head, and %d blocked users", events, users)
	var normal, first, later report.Sample
	timed := func(db *lab.Database, into *report.Sample, label string, blocked int) error {
		dispatched, err := b.dispatch(ctx, db, label, events, blocked)
		*into = append(*into, dispatched.rate())
		return err
	}
	for round := range b.rounds() {
		if err := b.onQueues(ctx, func(db *lab.Database) error { return timed(db, &normal, "normal", 0) }); err != nil {
			return err
		}
		err := b.onQueues(ctx, func(db *lab.Database) error {
			rows, err := block(ctx, db, events, users)
			if err != nil {
				return err
			}
			if err := timed(db, &first, "first pass", rows); err != nil || round > 0 {
				return err
			}
			return timed(db, &later, "later pass", rows)
		})
		if err != nil {
			return err
		}
	}
	shares := report.Each(first.Over(normal), func(ratio float64) float64 { return 100 * ratio })
	result.Judge("healthy users' rate as a share of normal, first pass included", "at least 80%", shares.Show("%.0f", "%"), shares.Median() >= 80)
	result.Note("the same once the blocked rows have been met", report.Text("%.0f%%", 100*later[0]/normal[0]))
	result.Note("normal rate", normal.Show("%.0f", " /s"))
	result.Runs = map[string]report.Sample{"normal": normal, "first pass": first, "later pass": later}
	result.Method = report.Text("Pairs: %d. The blocked events are older than %d healthy ones, and no dispatcher has seen them when the clock starts."+
		" Consumers only acknowledge.", b.rounds(), events)
	return nil
}
