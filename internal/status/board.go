package status

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/storable"
)

// A board is where instances post the problems that only they can see, so that
// the status is the same whichever one is asked.
type board struct {
	pool     *pgxpool.Pool
	instance string
	posted   bool
}

// A post lapses unless it is renewed, as its instance may have died. The upper
// bound is for a clock that has stepped back.
const freshSQL = `posted_at BETWEEN now() - interval '10 s' AND now() + interval '10 s'`

const postSQL = `
WITH lapsed AS (DELETE FROM instance_problems WHERE instance <> $1 AND NOT ` + freshSQL + `)
INSERT INTO instance_problems (instance, codes, details) VALUES ($1, $2, $3)
ON CONFLICT (instance) DO UPDATE SET codes = excluded.codes, details = excluded.details, posted_at = now()`

// exchange posts this instance's problems, and returns those of the others.
func (b *board) exchange(ctx context.Context, own []Problem) ([]Problem, error) {
	if len(own) > 0 || b.posted {
		codes, details := make([]Code, len(own)), make([]string, len(own))
		for i, problem := range own {
			codes[i], details[i] = problem.Code, storable.Text(problem.Detail)
		}
		if _, err := b.pool.Exec(ctx, postSQL, b.instance, codes, details); err != nil {
			return nil, err
		}
		b.posted = len(own) > 0
	}
	rows, _ := b.pool.Query(ctx, `
		SELECT instance, code, detail FROM instance_problems, unnest(codes, details) AS problem (code, detail)
		WHERE instance <> $1 AND `+freshSQL+` ORDER BY instance`, b.instance)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (Problem, error) {
		var instance, detail string
		var code Code
		err := row.Scan(&instance, &code, &detail)
		return Problemf(code, "Instance %s says: %s", instance, detail), err
	})
}
