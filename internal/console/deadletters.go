package console

import (
	"cmp"
	"context"
	"net/http"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/outbox"
)

const allLetters = "all"

type letterAction struct {
	Verb, Consequence, done string
	// Only one letter at a time can be discarded, so that none goes unseen.
	Discards bool
	run      func(context.Context, *pgxpool.Pool, outbox.Selection, string) (int64, error)
}

var letterActions = map[string]letterAction{
	"redrive": {
		Verb: "Redrive", run: outbox.Redrive, done: "Redriven. A letter that fails again comes back here.",
		Consequence: "A redriven letter is tried again. That is safe: an effect that was applied already is not applied twice.",
	},
	"skip": {
		Verb: "Skip", run: outbox.Skip, done: "Skipped. Its content is kept in the record of actions.", Discards: true,
		Consequence: "A skipped letter is not delivered, and any events behind it move on. Money and goods stay as they are. This cannot be undone here.",
	},
}

var errNoSuchLetter = problem.New(problem.NotFound, "there is no such dead letter; it may have been redriven or skipped already")

type deadLettersPage struct {
	Done    string
	Letters list[outbox.DeadLetter]
	Actions list[outbox.Action]
}

func (c *console) deadLetters(r *http.Request) (reply, error) {
	letters, lettersErr := readList(r, "letters", parseSerial, func(after outbox.LetterID, limit int) ([]outbox.DeadLetter, error) {
		return outbox.DeadLetters(r.Context(), c.Pool, after, limit)
	}, func(letter outbox.DeadLetter) outbox.LetterID { return letter.ID })
	actions, actionsErr := readList(r, "actions", parseSerial, func(before int64, limit int) ([]outbox.Action, error) {
		return outbox.Actions(r.Context(), c.Pool, before, limit)
	}, func(action outbox.Action) int64 { return action.ID })
	page := deadLettersPage{Done: letterActions[r.Form.Get("done")].done, Letters: letters, Actions: actions}
	return show("dead", "Dead letters", page), cmp.Or(lettersErr, actionsErr)
}

// letterRequest reads the action and its letter. The id is 0 for all of them.
func letterRequest(r *http.Request) (action letterAction, id outbox.LetterID, err error) {
	action, known := letterActions[r.PathValue("action")]
	if !known {
		return action, 0, errNoSuchPage
	}
	if text := r.Form.Get("id"); text != allLetters || action.Discards {
		id, err = parseSerial[outbox.LetterID]("id", text)
	}
	return action, id, err
}

type confirmLetterPage struct {
	Action letterAction
	Letter *outbox.DeadLetter // nil for all of them
}

func (c *console) confirmLetterAction(r *http.Request) (reply, error) {
	action, id, err := letterRequest(r)
	if err != nil {
		return reply{}, err
	}
	if id == 0 {
		return show("dead-confirm", action.Verb+" every dead letter?", confirmLetterPage{Action: action}), nil
	}
	letters, err := outbox.DeadLetters(r.Context(), c.Pool, id-1, 1)
	if err != nil || len(letters) == 0 || letters[0].ID != id {
		return reply{}, cmp.Or(err, error(errNoSuchLetter))
	}
	return show("dead-confirm", action.Verb+" this dead letter?", confirmLetterPage{Action: action, Letter: &letters[0]}), nil
}

func (c *console) actOnLetters(r *http.Request) (reply, error) {
	action, id, err := letterRequest(r)
	if err != nil {
		return reply{}, err
	}
	letters := outbox.AllLetters()
	if id != 0 {
		letters = outbox.OneLetter(id)
	}
	count, err := action.run(r.Context(), c.Pool, letters, r.PostForm.Get("reason"))
	if err != nil || count == 0 {
		return reply{}, cmp.Or(err, error(errNoSuchLetter))
	}
	return redirect(link("/dead", "done", r.PathValue("action"))), nil
}
