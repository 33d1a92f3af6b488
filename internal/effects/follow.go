package effects

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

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
	for i := range journey.Effects {
		found := &journey.Effects[i]
		found.Error = byName[found.Consumer].explain(found)
	}
	return journey, err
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
