package outbox

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/txretry"
)

// A dueEvent is a candidate for a claim.
type dueEvent struct {
	seq       int64
	aggregate string
	// predecessor is the aggregate's latest earlier event that has not passed this stage, or 0.
	predecessor int64
}

// precedingSQL finds the rows that precede the candidates, and lists the earlier
// packs that are not among them. It is one statement so that a pack that is being
// unpacked is seen one way or the other.
//
// The row comparison, in place of aggregate = due.aggregate, leaves the planner
// no way to the predecessor but one step back in outbox_events_order.
const precedingSQL = `
SELECT due.aggregate, previous.seq, previous.queued, 0
FROM unnest($1::text[], $2::bigint[]) AS due (aggregate, seq),
LATERAL (SELECT seq, queued FROM outbox_events earlier
         WHERE earlier.aggregate >= due.aggregate AND (earlier.aggregate, earlier.seq) < (due.aggregate, due.seq)
         ORDER BY earlier.aggregate DESC, earlier.seq DESC LIMIT 1) previous
UNION ALL
SELECT member.aggregate, member.seq, false, pack.seq FROM outbox_events pack, unnest(aggregates, seqs) AS member (aggregate, seq)
WHERE seqs IS NOT NULL AND pack.seq < $3 AND pack.seq <> ALL($4)`

// A queueing is the candidates of a claim, in order, with what is ahead of them.
type queueing struct {
	due []dueEvent
	// behind holds the aggregates that have earlier events waiting for subscribers only.
	behind map[string]bool
	// packOf gives the row of an event in a pack that is no candidate.
	packOf map[int64]int64
}

// lineUp finds each candidate's predecessor. Last is the highest row among them.
func (s *stage) lineUp(ctx context.Context, tx *txretry.Tx, due []dueEvent, packs []pack, last int64) (queueing, error) {
	slices.SortFunc(due, func(a, b dueEvent) int { return cmp.Compare(a.seq, b.seq) })
	aggregates, seqs := make([]string, len(due)), make([]int64, len(due))
	for i, event := range due {
		aggregates[i], seqs[i] = event.aggregate, event.seq
	}
	q := queueing{due: due, behind: map[string]bool{}, packOf: map[int64]int64{}}
	var (
		others []dueEvent
		other  dueEvent
		queued bool
		inPack int64
	)
	rows, _ := tx.Query(ctx, precedingSQL, aggregates, seqs, last, seqsOf(packs))
	_, err := pgx.ForEachRow(rows, []any{&other.aggregate, &other.seq, &queued, &inPack}, func() error {
		if queued && !s.queued {
			q.behind[other.aggregate] = true
			return nil
		}
		if others = append(others, other); inPack != 0 {
			q.packOf[other.seq] = inPack
		}
		return nil
	})
	slices.SortFunc(others, func(a, b dueEvent) int { return cmp.Compare(a.seq, b.seq) })
	latest := make(map[string]int64, len(due))
	for i := range due {
		for ; len(others) > 0 && others[0].seq < due[i].seq; others = others[1:] {
			latest[others[0].aggregate] = max(latest[others[0].aggregate], others[0].seq)
		}
		due[i].predecessor, latest[due[i].aggregate] = latest[due[i].aggregate], due[i].seq
	}
	return q, err
}

// gate frees an event if it heads its aggregate, or directly follows a freed one.
// blockers[i] is the predecessor of blocked[i].
func gate(due []dueEvent, longestRun int) (free, blocked, blockers []int64) {
	type run struct {
		last   int64
		length int
	}
	runs := make(map[string]run, len(due))
	for _, event := range due {
		current := runs[event.aggregate]
		switch {
		case event.aggregate == "":
			free = append(free, event.seq)
		case event.predecessor == current.last && current.length < longestRun:
			free = append(free, event.seq)
			runs[event.aggregate] = run{last: event.seq, length: current.length + 1}
		default:
			blocked, blockers = append(blocked, event.seq), append(blockers, event.predecessor)
		}
	}
	return free, blocked, blockers
}
