package console

import (
	"slices"
	"strings"
	"time"

	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/outbox"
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
	// E-mail may be turned off, so its absence says nothing.
	optional bool
}{
	{notifier.MailConsumer, "Mail", "delivered to the mailbox", false},
	{metrics.SalesConsumer, "Sales counters", "updated", false},
	{notifier.EmailConsumer, "E-mail", "accepted by the mail server", true},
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
			steps = append(steps, unappliedStep(effect.name, found[0].Error))
		case !effect.optional:
			steps = append(steps, step{Tone: waiting, Title: effect.name + " not yet " + effect.done})
		}
	}
	return steps
}

func unappliedStep(name, cause string) step {
	switch {
	case cause == notifier.EmailNoAddress:
		return step{Tone: good, Title: "No e-mail was due: the user had no address"}
	case strings.HasPrefix(cause, notifier.EmailWaiting):
		return step{Tone: waiting, Title: "E-mail not yet accepted by the mail server", Error: cause}
	default:
		return step{Tone: bad, Title: name + " failed", Error: cause, IsDeadLetter: true}
	}
}
