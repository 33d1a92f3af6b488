package console

import (
	"slices"
	"time"

	"github.com/purchased/purchased/internal/effects"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

// A tone colours a step. Its values are classes of the style sheet.
type tone string

const (
	good    tone = "good"
	waiting tone = "waiting"
	bad     tone = "bad"
	quiet   tone = "plain"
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
	outbox.Skipped:   {Tone: bad, Title: "Event was skipped"},
	outbox.Published: {Tone: good, Title: "Event confirmed by the broker"},
}

func stepsOf(done *purchase.Operation, journey outbox.Journey) (steps []step) {
	eventID := done.EventID()
	// Only the last sending counts: a repair appends the event again.
	sent := step{Tone: waiting, Title: "Event has left the outbox, and no consumer has handled it"}
	for _, sending := range journey.Sendings {
		if sending.EventID == eventID {
			sent = sendingSteps[sending.Status]
			sent.At, sent.Error = sending.FinishedAt, sending.Error
		}
	}
	steps = append(steps, sent)
	for _, effect := range effects.All {
		at := slices.IndexFunc(journey.Effects, func(e outbox.Effect) bool { return e.EventID == eventID && e.Consumer == effect.Name })
		switch {
		case done.NoReceipt && effect.IsReceipt:
			steps = append(steps, step{Tone: good, Title: effect.Label + " was not due: the catalogue asks for no receipt"})
		case at >= 0:
			steps = append(steps, effectStep(effect, journey.Effects[at]))
		case !effect.Outside(): // one outside may be turned off, so its absence says nothing
			steps = append(steps, step{Tone: waiting, Title: effect.Label + " not yet " + effect.Done})
		}
	}
	return steps
}

func effectStep(effect effects.Effect, found outbox.Effect) step {
	switch found.Place {
	case outbox.Applied:
		return step{Tone: good, Title: effect.Label + " " + effect.Done, At: found.AppliedAt}
	case outbox.Unwanted:
		return step{Tone: good, Title: effect.Label + " was not due: " + effect.Unwanted}
	case outbox.Parked:
		return step{Tone: bad, Title: effect.Label + " failed", Error: found.Error, IsDeadLetter: true}
	case outbox.Abandoned:
		return step{Tone: bad, Title: effect.Label + " skipped", Error: found.Error, At: found.SkippedAt}
	default:
		return step{Tone: waiting, Title: effect.Label + " not yet " + effect.Done, Error: found.Error}
	}
}
