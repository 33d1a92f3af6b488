// Package effects lists what follows from a committed operation. The pipeline,
// self-repair, the status, the trail, the console and the audit all work from [All].
package effects

import (
	"context"
	"log/slog"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

// All is every effect, in the order in which people are shown them.
var All = []Effect{
	mail,
	sales,
	email,
}

// An Effect happens once for each event of its types.
type Effect struct {
	// Name names its queue, its dedup markers and its metrics. Never change it.
	Name string
	// Label and Done make a sentence for staff: "Mail delivered to the mailbox".
	Label, Done string
	// IsReceipt marks an effect that does nothing for items whose receipt is turned off.
	IsReceipt bool
	// Types cannot include reward.granted, which only some campaigns publish.
	Types []string

	// Handler is for an effect inside the database.
	Handler func(Setup) outbox.Handler
	// Sender is for one outside it. It returns nil if the effect is turned off.
	Sender func(Setup) *outbox.Sender
	// Unwanted says why the sender may have nothing to send.
	Unwanted string
}

// Setup is what the effects need of the service.
type Setup struct {
	Pool      *pgxpool.Pool
	Logger    *slog.Logger
	Templates *notifier.Templates
	// SMTP is nil if e-mail is off.
	SMTP *notifier.SMTPServer
}

var tradeEvents = []string{purchase.EventCompleted, purchase.EventRefunded}

// Queue is the effect's queue on the broker.
func (e Effect) Queue() string { return Queue(e.Name) }

// Queue is the queue of the effect with this name.
func Queue(name string) string { return "purchased." + name }

// Kinds is the kinds of operation that are owed the effect.
func (e Effect) Kinds() []purchase.Kind {
	kinds := []purchase.Kind{
		purchase.KindPurchase, purchase.KindRefund, purchase.KindCredit, purchase.KindDebit, purchase.KindConsumption, purchase.KindOperation,
	}
	return slices.DeleteFunc(kinds, func(kind purchase.Kind) bool {
		return !slices.Contains(e.Types, (&purchase.Operation{Kind: kind}).EventType())
	})
}

// Outside reports whether the effect is made outside the database.
func (e Effect) Outside() bool { return e.Sender != nil }

// A Worker makes one effect.
type Worker struct {
	Effect
	// Consumer needs a Source before the worker runs.
	Consumer *outbox.Consumer
	// Sending is nil for an effect inside the database.
	Sending *outbox.Sender
}

// Workers returns a worker for each effect that is turned on.
func Workers(setup Setup) (workers []Worker) {
	for _, effect := range All {
		if w, on := effect.worker(setup); on {
			workers = append(workers, w)
		}
	}
	return workers
}

func (e Effect) worker(setup Setup) (w Worker, on bool) {
	if w.Effect = e; !e.Outside() {
		w.Consumer = &outbox.Consumer{Handle: e.Handler(setup)}
	} else if w.Sending = e.Sender(setup); w.Sending != nil {
		w.Consumer = &w.Sending.Consumer
	} else {
		return w, false
	}
	w.Consumer.Name, w.Consumer.Pool, w.Consumer.Logger, w.Consumer.Screen = e.Name, setup.Pool, setup.Logger, e.screen
	return w, true
}

// Apply hands the worker events that did not come from its queue, and returns how many had an effect.
func (w Worker) Apply(ctx context.Context, events []outbox.Event) (int, error) {
	if w.Sending != nil {
		return w.Sending.Apply(ctx, events)
	}
	return w.Consumer.Apply(ctx, events)
}

// Run works until ctx ends.
func (w Worker) Run(ctx context.Context) {
	if w.Sending != nil {
		w.Sending.Run(ctx)
		return
	}
	w.Consumer.Run(ctx)
}
