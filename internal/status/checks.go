package status

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/internal/effects"
	"github.com/purchased/purchased/outbox"
)

// A restart or a reconnection takes less.
const blip = 4 * time.Second

// Database checks that the pool of players' operations can write.
func Database(writes *pgxpool.Pool) Check {
	return Check{Grace: blip, Find: func(ctx context.Context) ([]Problem, error) {
		switch err := database.Writable(ctx, writes); {
		case err == nil:
			return nil, nil
		case errors.Is(err, database.ErrReadOnly):
			return []Problem{Problemf(DatabaseReadOnly, "The database is read-only, so nobody can buy.")}, nil
		default:
			return []Problem{Problemf(PurchasesFailing, "The database does not answer, so nobody can buy: %v.", err)}, nil
		}
	}}
}

// Outbox checks for events that wait too long, and for dead letters.
func Outbox(pool *pgxpool.Pool) Check {
	return Check{Code: OutboxLag, Find: func(ctx context.Context) (problems []Problem, err error) {
		found, err := outbox.ReadHoldups(ctx, pool)
		if found.Lag >= Late {
			problems = append(problems, Problemf(OutboxLag, "Events have waited %v for the broker, so mail and counters are late.", seconds(found.Lag)))
		}
		if found.RefusedFor >= blip {
			problems = append(problems, Problemf(SubscriberRefusing,
				"A subscriber does not take events, which have waited %v. Players' mail goes on. The cause: %s.", seconds(found.RefusedFor), found.Refusal))
		}
		if count := strconv.Itoa(found.DeadLetters); found.DeadLetters > 0 {
			if found.DeadLetters == outbox.MaxCountedLetters {
				count += " or more"
			}
			problems = append(problems, Problemf(DeadLetters, "Dead letters wait for a redrive or a skip: %s.", count))
		}
		for _, consumer := range slices.Sorted(maps.Keys(found.Redriven)) {
			if waited := found.Redriven[consumer]; waited >= Late {
				problems = append(problems, Problemf(ConsumerBehind, "A redriven letter has waited %v for the %s consumer.", seconds(waited), consumer))
			}
		}
		return problems, err
	}}
}

// Consumer checks that an effect's consumer keeps up with what is published.
func Consumer(reconciler *effects.Reconciler) Check {
	return Check{Code: ConsumerBehind, Find: func(context.Context) ([]Problem, error) {
		lag, err := reconciler.Lag()
		if lag.Consumer < Late {
			return nil, err
		}
		return []Problem{Problemf(ConsumerBehind, "The %s consumer is %v behind: it is stopped, blocked or slow.", reconciler.Effect().Name, seconds(lag.Consumer))}, nil
	}}
}

// Sender checks that an effect outside the database is being made.
func Sender(pool *pgxpool.Pool, code Code, name string) Check {
	return Check{Code: code, Find: func(ctx context.Context) ([]Problem, error) {
		lag, cause, err := outbox.SenderLag(ctx, pool, name)
		switch {
		case lag < Late:
			return nil, err
		case cause == "":
			return []Problem{Problemf(code, "The %s sender is %v behind.", name, seconds(lag))}, nil
		default:
			return []Problem{Problemf(code, "The %s sender is %v behind. The cause: %s.", name, seconds(lag), cause)}, nil
		}
	}}
}

// Campaigns checks that each running campaign reaches more of its recipients as time passes.
func Campaigns(pool *pgxpool.Pool) Check {
	type progress struct {
		waiting int64
		since   time.Time
	}
	last := map[string]progress{}
	return Check{Code: CampaignStalled, Find: func(ctx context.Context) (problems []Problem, err error) {
		// A lane that is leased or resting is due within seconds. A scheduled one is not.
		rows, _ := pool.Query(ctx, `
			SELECT campaign_id, sum(waiting) FROM campaign_lanes WHERE due_at < now() + interval '10 s'
			GROUP BY campaign_id ORDER BY campaign_id`)
		var id string
		var waiting int64
		current := map[string]progress{}
		_, err = pgx.ForEachRow(rows, []any{&id, &waiting}, func() error {
			if current[id] = last[id]; last[id].waiting != waiting || last[id].since.IsZero() {
				current[id] = progress{waiting, time.Now()}
			}
			if stood := time.Since(current[id].since); stood >= Late {
				problems = append(problems, Problemf(CampaignStalled, "Campaign %q has reached nobody for %v. Recipients waiting: %d.", id, seconds(stood), waiting))
			}
			return nil
		})
		if err == nil {
			last = current
		}
		return problems, err
	}}
}
