package effects

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/feed"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

const owedSQL = `ledger WHERE entry_id BETWEEN first AND last AND operation_id IS NULL AND kind = ANY($4::text[]::entry_kind[])`

const markersSQL = `outbox_handled WHERE consumer = $1 AND event_id BETWEEN first::text AND last::text`

// unmarkedSQL counts operations and markers in each span, and compares ids only if
// the counts differ. Counts prove nothing in the history ($5), where rewards have markers too.
const unmarkedSQL = `
SELECT span.number - 1, entry_id, user_id, now() - created_at
FROM (SELECT * FROM unnest($2::uuid[], $3::uuid[]) WITH ORDINALITY AS span (first, last, number)
      WHERE $5 OR (SELECT count(*) FROM ` + owedSQL + `) <> (SELECT count(*) FROM ` + markersSQL + `) OFFSET 0) span,
LATERAL (SELECT entry_id::text COLLATE "C" FROM ` + owedSQL + ` AND NOT created_at <@ (SELECT off FROM effect_progress WHERE effect = $1)
         EXCEPT SELECT event_id FROM ` + markersSQL + `) unmarked (id),
LATERAL (SELECT * FROM ledger WHERE entry_id = unmarked.id::uuid OFFSET 0) entry
ORDER BY span.number, entry_id`

// An owed is an operation that has no marker for the effect.
type owed struct {
	span  int // its index in the spans that were checked
	id    purchase.EntryID
	user  string
	age   time.Duration
	place outbox.Place
}

// locate runs a query for owed operations, and finds out where their events are.
func (r *Reconciler) locate(ctx context.Context, sql string, args ...any) ([]owed, error) {
	rows, _ := r.pool.Query(ctx, sql, args...)
	found, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (o owed, err error) {
		err = row.Scan(&o.span, &o.id, &o.user, &o.age)
		return o, err
	})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	events := make([]outbox.Event, len(found))
	for i, o := range found {
		events[i] = outbox.Event{ID: o.id.String(), Aggregate: o.user}
	}
	places, err := outbox.Locate(ctx, r.pool, r.effect.Name, events)
	for i := range places {
		found[i].place = places[i].Place
	}
	return found, err
}

// check moves along the feed, up to the first event that is still on its way.
func (r *Reconciler) check(ctx context.Context) (more bool, err error) {
	var from, head feed.Cursor
	err = r.pool.QueryRow(ctx, `
		SELECT p.position, entry, coalesce(head.position, 0), last_entry
		FROM effect_progress p LEFT JOIN (SELECT * FROM feed ORDER BY position DESC LIMIT 1) head ON true WHERE effect = $1`,
		r.effect.Name).Scan(&from.Position, &from.Entry, &head.Position, &head.Entry)
	if errors.Is(err, pgx.ErrNoRows) {
		r.registered = false
	}
	if err != nil {
		return false, err
	}
	defer func() {
		if !more {
			r.settled = head.Position
		}
	}()
	if from == head {
		r.checkLag = 0
		return false, nil
	}
	batch := checkBatch
	if r.halted {
		batch /= 50 // it will most likely stop at the same event
	}
	spans, err := feed.Spans(ctx, r.pool, from, batch)
	for len(spans) > 0 && spans[len(spans)-1].Position > r.settled {
		spans = spans[:len(spans)-1]
	}
	if err != nil || len(spans) == 0 {
		r.checkLag = 0
		return false, err
	}
	firsts, lasts := bounds(spans)
	unmarked, err := r.locate(ctx, unmarkedSQL, r.effect.Name, firsts, lasts, r.effect.Kinds(), spans[0].Position == feed.History)
	if err != nil {
		return false, err
	}
	passed, gaps := r.judge(ctx, spans, unmarked, head.Position)
	if r.halted = passed < len(spans); passed == 0 {
		return false, nil
	}
	next := spans[passed-1].End()
	_, err = r.pool.Exec(ctx, advanceSQL, r.effect.Name, from.Position, from.Entry, next.Position, next.Entry, gaps)
	return len(gaps) > 0 || !r.halted && (next.Position < r.settled || next.Position == feed.History), err
}

// advanceSQL does nothing if another process has moved on: by now the markers
// that were found missing may have been pruned.
const advanceSQL = `
WITH moved AS (
    UPDATE effect_progress SET position = $4, entry = $5 WHERE effect = $1 AND position = $2 AND entry IS NOT DISTINCT FROM $3 RETURNING effect)
INSERT INTO effect_gaps (effect, entry_id) SELECT effect, unnest($6::uuid[]) FROM moved ON CONFLICT DO NOTHING`

// judge returns how many spans can be passed, and the gaps that this leaves.
func (r *Reconciler) judge(ctx context.Context, spans []feed.Span, unmarked []owed, head feed.Position) (passed int, gaps []purchase.EntryID) {
	r.checkLag, passed = 0, len(spans)
	mayRepair := sync.OnceValue(func() bool { return time.Since(r.suspectsSince) >= lossGrace && r.repairer.queueIsEmpty(ctx) })
	for _, o := range unmarked {
		if o.place == outbox.WithBroker {
			if r.suspectsSince.IsZero() || spans[o.span].Position > r.suspectsUntil {
				r.suspectsUntil, r.suspectsSince = head, time.Now()
				passed = o.span
			} else if !mayRepair() || r.repairer.hasYetToReach(o.id.Time()) {
				passed = o.span
			}
			// The wait counts too, in case the clock has stepped back.
			r.checkLag = max(r.checkLag, o.age, time.Since(r.suspectsSince))
		}
		if o.place == outbox.InOutbox {
			passed, r.suspectsSince = o.span, time.Time{}
		}
		if passed < len(spans) {
			break
		}
	}
	for _, o := range unmarked {
		if o.span < passed && o.place != outbox.Applied {
			gaps, r.reviewDue = append(gaps, o.id), time.Time{}
		}
	}
	return passed, gaps
}

func bounds(spans []feed.Span) (firsts, lasts []purchase.EntryID) {
	for _, span := range spans {
		firsts, lasts = append(firsts, span.First), append(lasts, span.Last)
	}
	return firsts, lasts
}
