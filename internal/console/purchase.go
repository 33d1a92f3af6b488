package console

import (
	"net/http"
	"slices"
	"time"

	"github.com/purchased/purchased/internal/trail"
	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

// A tone colours a step. Its values are classes of the style sheet.
type tone string

const (
	good    tone = "good"
	waiting tone = "waiting"
	bad     tone = "bad"
)

// A step is one thing that happened to a ledger entry's event, or has yet to.
type step struct {
	Tone         tone
	Title, Error string
	At           *time.Time
	IsDeadLetter bool
}

// A leg is the purchase or its refund, and all that followed from it.
type leg struct {
	Entry purchase.Entry
	Trade purchase.Trade
	Steps []step
}

type purchasePage struct {
	Paid               leg
	Legs               []leg
	Held               purchase.Quantity
	Refunded           bool
	Stuck, Outstanding bool
}

func (c *console) purchase(r *http.Request) (reply, error) {
	ctx := r.Context()
	id, err := parseEntryID("id", r.Form.Get("id"))
	if err != nil {
		return reply{}, err
	}
	found, err := trail.Read(ctx, c.Pool, c.Shop, id)
	if err != nil {
		return reply{}, err
	}
	var page purchasePage
	for _, entry := range found.Ledger {
		steps := stepsOf(entry.ID.String(), found.Journey)
		page.Legs = append(page.Legs, leg{Entry: entry, Trade: entry.Trade(), Steps: steps})
		page.Refunded = entry.Kind == purchase.KindRefund
		for _, s := range steps {
			page.Stuck, page.Outstanding = page.Stuck || s.Tone == bad, page.Outstanding || s.Tone == waiting
		}
	}
	page.Paid = page.Legs[0]
	err = c.Pool.QueryRow(ctx, `SELECT coalesce((SELECT quantity FROM inventory WHERE user_id = $1 AND item_id = $2), 0)`,
		page.Paid.Entry.User, page.Paid.Entry.Item).Scan(&page.Held)
	return show("purchase", "Purchase "+id.String(), page), err
}

var sendingSteps = map[outbox.Status]step{
	outbox.Pending:   {Tone: waiting, Title: "Event waits in the outbox, for the broker or behind an earlier event of this user"},
	outbox.InFlight:  {Tone: waiting, Title: "Event is on its way to the broker"},
	outbox.Failed:    {Tone: waiting, Title: "Event was rejected and will be tried again"},
	outbox.Dead:      {Tone: bad, Title: "Event was rejected until it ran out of attempts", IsDeadLetter: true},
	outbox.Skipped:   {Tone: bad, Title: "Event was skipped by an operator"},
	outbox.Published: {Tone: good, Title: "Event confirmed by the broker"},
}

var effects = []struct {
	consumer, name, done string
	// Not every user gets an e-mail, so its absence says nothing.
	optional bool
}{
	{notifier.MailConsumer, "Mail", "delivered to the mailbox", false},
	{metrics.SalesConsumer, "Sales counters", "updated", false},
	{notifier.EmailConsumer, "E-mail", "handled", true},
}

func stepsOf(eventID string, journey outbox.Journey) (steps []step) {
	// Only the last sending counts: a repair appends the event again.
	sent := step{Tone: waiting, Title: "Event has left the outbox, and no consumer has handled it"}
	for _, sending := range journey.Sendings {
		if sending.EventID == eventID {
			sent = sendingSteps[sending.Status]
			sent.At, sent.Error = sending.FinishedAt, sending.Error
		}
	}
	steps = append(steps, sent)
	for _, effect := range effects {
		found := slices.DeleteFunc(slices.Clone(journey.Effects), func(e outbox.Effect) bool {
			return e.EventID != eventID || e.Consumer != effect.consumer
		})
		applied := slices.IndexFunc(found, func(e outbox.Effect) bool { return e.AppliedAt != nil })
		switch {
		case applied >= 0:
			steps = append(steps, step{Tone: good, Title: effect.name + " " + effect.done, At: found[applied].AppliedAt})
		case len(found) > 0:
			steps = append(steps, step{Tone: bad, Title: effect.name + " failed", Error: found[0].Error, IsDeadLetter: true})
		case !effect.optional:
			steps = append(steps, step{Tone: waiting, Title: effect.name + " not yet " + effect.done})
		}
	}
	return steps
}
