package console

import (
	"cmp"
	"context"

	"github.com/purchased/purchased/internal/ops"
	"github.com/purchased/purchased/outbox"
)

type letterAction struct {
	Verb, Consequence string
	// Only one letter at a time can be discarded, so that none goes unseen.
	Discards bool
	run      func(ops.Desk, context.Context, string, string) (int64, error)
}

var letterActions = map[string]letterAction{
	"redrive": {
		Verb: "Redrive", run: ops.Desk.Redrive,
		Consequence: "A redriven letter is tried again. That is safe: an effect that was applied already is not applied twice.",
	},
	"skip": {
		Verb: "Skip", run: ops.Desk.Skip, Discards: true,
		Consequence: "A skipped letter is not delivered, and any events behind it move on. Money and goods stay as they are. This cannot be undone here.",
	},
}

type deadLettersPage struct {
	Letters   list[outbox.DeadLetter]
	Decisions list[decision]
	// Whether a redriven letter on this page is being tried, or is dead again.
	Trying, FailedAgain bool
}

// A decision is a redrive or a skip, and where its letter is now.
type decision struct {
	outbox.Action
	Trying, DeadAgain bool
}

func (c *console) deadLetters(v *visit) (reply, error) {
	var page deadLettersPage
	var lettersErr, decisionsErr error
	page.Decisions, decisionsErr = readList(v, "actions", parseSerial, func(before int64, limit int) ([]decision, error) {
		return c.decisions(v.Context(), before, limit)
	}, func(d decision) int64 { return d.ID })
	page.Letters, lettersErr = readList(v, "letters", parseSerial, func(after outbox.LetterID, limit int) ([]outbox.DeadLetter, error) {
		return outbox.DeadLetters(v.Context(), c.Pool, after, limit)
	}, func(letter outbox.DeadLetter) outbox.LetterID { return letter.ID })
	for _, d := range page.Decisions.Rows {
		page.Trying, page.FailedAgain = page.Trying || d.Trying, page.FailedAgain || d.DeadAgain
	}
	answer := show("dead", "Dead letters", page)
	answer.Unchanged = "There was no dead letter to redrive."
	return answer, cmp.Or(decisionsErr, lettersErr)
}

func (c *console) decisions(ctx context.Context, before int64, limit int) ([]decision, error) {
	actions, err := outbox.Actions(ctx, c.Pool, before, limit)
	if err != nil {
		return nil, err
	}
	stillDead, err := outbox.StillDead(ctx, c.Pool, mapped(actions, func(a outbox.Action) outbox.LetterID { return a.LetterID }))
	return mapped(actions, func(action outbox.Action) decision {
		dead, remains := stillDead[action.LetterID]
		delete(stillDead, action.LetterID) // only the latest decision on a letter is still open
		return decision{Action: action, Trying: remains && !dead, DeadAgain: dead}
	}), err
}

// letterRequest reads the action and its letter. The id is 0 for all of them.
func letterRequest(v *visit) (action letterAction, id outbox.LetterID, err error) {
	action, known := letterActions[v.PathValue("action")]
	if !known {
		return action, 0, errNoSuchPage
	}
	if text := v.Form.Get("id"); text != ops.AllLetters || action.Discards {
		id, err = parseSerial[outbox.LetterID]("id", text)
	}
	return action, id, err
}

type confirmLetterPage struct {
	Action letterAction
	Letter *outbox.DeadLetter // nil for all of them
}

func (c *console) confirmLetterAction(v *visit) (reply, error) {
	action, id, err := letterRequest(v)
	if err != nil {
		return reply{}, err
	}
	if id == 0 {
		return show("dead-confirm", action.Verb+" every dead letter?", confirmLetterPage{Action: action}), nil
	}
	letters, err := outbox.DeadLetters(v.Context(), c.Pool, id-1, 1)
	if err != nil || len(letters) == 0 || letters[0].ID != id {
		return reply{}, cmp.Or(err, ops.NoSuchLetter(v.Form.Get("id")))
	}
	return show("dead-confirm", action.Verb+" this dead letter?", confirmLetterPage{Action: action, Letter: &letters[0]}), nil
}

func actOnLetters(v *visit) (reply, error) {
	action, _, err := letterRequest(v)
	if err == nil {
		_, err = action.run(v.desk, v.Context(), v.Form.Get("id"), v.field("reason"))
	}
	return redirect(link("/dead")), err
}
