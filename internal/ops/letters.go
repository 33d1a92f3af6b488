package ops

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/txretry"
)

// AllLetters stands for every dead letter's id.
const AllLetters = "all"

// Redrive tries the letter with this id again, or [AllLetters], and returns how many there were.
func (d Desk) Redrive(ctx context.Context, id, reason string) (int64, error) {
	return d.decide(ctx, "letter.redrive", outbox.Redrive, id, reason)
}

// Skip is [Desk.Redrive] for giving up on letters.
func (d Desk) Skip(ctx context.Context, id, reason string) (int64, error) {
	return d.decide(ctx, "letter.skip", outbox.Skip, id, reason)
}

type letterCommand func(context.Context, *pgxpool.Pool, outbox.Selection, string) (int64, error)

func (d Desk) decide(ctx context.Context, action Action, command letterCommand, id, reason string) (int64, error) {
	if err := d.caller.Require(Managers); err != nil {
		return 0, err
	}
	letters := outbox.AllLetters()
	if id != AllLetters {
		number, err := strconv.ParseInt(id, 10, 64)
		if err != nil {
			return 0, problem.Invalidf("a dead letter's id is a number from GET /outbox/dead, or %q", AllLetters)
		}
		letters, id = outbox.OneLetter(outbox.LetterID(number)), strconv.FormatInt(number, 10)
	}
	letters = letters.By(string(d.caller.Name)).Recording(func(tx *txretry.Tx, count int64) {
		d.record(tx, Record{Action: action, Subject: id, Details: Details{Reason: reason, Letters: count}})
	})
	count, err := command(ctx, d.office.Pool, letters, reason)
	if err == nil && count == 0 && id != AllLetters {
		return 0, NoSuchLetter(id)
	}
	return count, err
}

// NoSuchLetter is the refusal for an id that no dead letter has.
func NoSuchLetter(id string) error {
	return problem.New(problem.DeadLetterNotFound, "there is no dead letter %s; it may have been redriven or skipped already", id)
}
