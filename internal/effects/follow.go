package effects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/outbox"
)

// Follow says what has become of an event, in the outbox and for each effect. An
// effect that has not been made has its reason in plain words as its Error.
func Follow(ctx context.Context, pool *pgxpool.Pool, event outbox.Event) (outbox.Journey, error) {
	var consumers, senders []string
	byName := map[string]Effect{}
	for _, effect := range All {
		switch byName[effect.Name] = effect; {
		case !slices.Contains(effect.Types, event.Type):
		case effect.Outside():
			senders = append(senders, effect.Name)
		default:
			consumers = append(consumers, effect.Name)
		}
	}
	journey, err := outbox.Follow(ctx, pool, event.Aggregate, event.ID, consumers, senders...)
	if err != nil {
		return journey, err
	}
	for _, name := range slices.Concat(consumers, senders) {
		if !slices.ContainsFunc(journey.Effects, func(found outbox.Effect) bool { return found.Consumer == name }) {
			if journey.Effects, err = byName[name].appendIfPruned(ctx, pool, event, journey.Effects); err != nil {
				return journey, err
			}
		}
	}
	for i := range journey.Effects {
		found := &journey.Effects[i]
		found.Error = byName[found.Consumer].explain(found)
	}
	return journey, nil
}

const appliedBySQL = `
SELECT (SELECT applied_by FROM effect_pruned WHERE effect = $1 AND through >= id ORDER BY through LIMIT 1)
FROM (SELECT $2::uuid AS id) asked, effect_progress WHERE effect = $1 AND NOT $3::timestamptz <@ off AND ` + prunedSQL

// appendIfPruned adds the effect if its marker was pruned. All that is left of the time is a bound.
func (e Effect) appendIfPruned(ctx context.Context, pool *pgxpool.Pool, event outbox.Event, effects []outbox.Effect) ([]outbox.Effect, error) {
	found := outbox.Effect{EventID: event.ID, Consumer: e.Name, Place: outbox.Applied}
	switch err := pool.QueryRow(ctx, appliedBySQL, e.Name, event.ID, event.Time).Scan(&found.AppliedAt); {
	case errors.Is(err, pgx.ErrNoRows):
		return effects, nil
	case err != nil:
		return nil, err
	case e.Outside(): // what was sent has a marker of its own, which stays
		found.Place, found.AppliedAt = outbox.Unwanted, nil
	}
	return append(effects, found), nil
}

func (e Effect) explain(found *outbox.Effect) string {
	switch found.Place {
	case outbox.Accepted:
		return strings.TrimSuffix("waiting to be sent: "+found.Error, ": ")
	case outbox.Unwanted:
		return "not sent: " + e.Unwanted
	case outbox.Abandoned:
		return fmt.Sprintf("skipped by %s (%s), after: %s", cmp.Or(found.SkippedBy, "an operator"), cmp.Or(found.SkipReason, "no reason given"), found.Error)
	default:
		return found.Error
	}
}
