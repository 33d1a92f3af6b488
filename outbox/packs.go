package outbox

import (
	"slices"

	"github.com/purchased/purchased/txretry"
)

// A row costs three index entries and four changes in its short life, so events
// that commit together share one. A pack is published whole or not at all: as
// soon as one of its events has to wait or fails, it is unpacked into rows.
const (
	// Fewer events gain too little.
	smallestPack = 8
	largestPack  = 256
)

const appendPackSQL = `
INSERT INTO outbox_events (event_ids, types, aggregates, times, datas, traceparents, event_id, last_id, type, data, seqs)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, '', '', ARRAY(SELECT nextval('outbox_seq') FROM generate_series(1, cardinality($1::text[]))))`

// AppendPacked is [Append] for a transaction with many events, which it stores in
// few rows. They are published just the same, at a fraction of the cost. Use it
// only when no dispatcher of the first release is left, as that cannot read them.
func AppendPacked(tx *txretry.Tx, events ...Event) error {
	for pack := range slices.Chunk(events, largestPack) {
		if len(pack) < smallestPack {
			return Append(tx, pack...)
		}
		rows, err := eventRows(pack)
		if err != nil {
			return err
		}
		ids := idsOf(pack)
		rows.Queue(tx, appendPackSQL, slices.Min(ids), slices.Max(ids))
	}
	return nil
}

// membersSQL lists the events of the row named pack.
const membersSQL = `
unnest(pack.seqs, pack.event_ids, pack.types, pack.aggregates, pack.times, pack.traceparents, pack.datas)
AS member (seq, event_id, type, aggregate, occurred_at, traceparent, data)`

// unpackSQL gives each event a row, in the state that its pack was in. $1 is the
// packs' lease, or NULL if the caller has them locked.
const unpackSQL = `
WITH pack AS (DELETE FROM outbox_events WHERE seq = ANY($2) AND ($1::bigint IS NULL OR ` + fenceSQL + `) RETURNING *)
INSERT INTO outbox_events (seq, event_id, type, aggregate, occurred_at, traceparent, data, appended_at, due_at, status, lease_id, lease_until)
SELECT member.seq, member.event_id, member.type, nullif(member.aggregate, ''), coalesce(member.occurred_at, pack.occurred_at),
       member.traceparent, member.data, appended_at, due_at, status, lease_id, lease_until
FROM pack, ` + membersSQL

const leasePacksSQL = `
WITH pack AS (UPDATE outbox_events SET status = 'IN_FLIGHT', lease_id = $2, lease_until = now() + $3 WHERE seq = ANY($1) RETURNING *)
SELECT member.seq, 0, member.event_id, member.type, member.aggregate, coalesce(member.occurred_at, pack.occurred_at), member.traceparent, member.data
FROM pack, ` + membersSQL

const finishPacksSQL = `
WITH pack AS (DELETE FROM outbox_events WHERE seq = ANY($2) AND ` + fenceSQL + ` RETURNING appended_at, event_ids, types),
done AS (SELECT 'PUBLISHED'::outbox_status AS outcome, 1 AS attempts, type, appended_at, event_id
         FROM pack, unnest(event_ids, types) AS member (event_id, type))` + recordDoneSQL

// A pack is a row's number, and those of its events.
type pack struct {
	seq     int64
	members []int64
}

// splitPacks sorts packs into those whose events are all among chosen, and the
// others. It also returns the chosen events that are not in a whole pack.
func splitPacks(packs []pack, chosen []int64) (whole []pack, broken, loose []int64) {
	if len(packs) == 0 {
		return nil, nil, chosen
	}
	left := make(map[int64]bool, len(chosen))
	for _, seq := range chosen {
		left[seq] = true
	}
	for _, p := range packs {
		if slices.ContainsFunc(p.members, func(seq int64) bool { return !left[seq] }) {
			broken = append(broken, p.seq)
			continue
		}
		whole = append(whole, p)
		for _, seq := range p.members {
			delete(left, seq)
		}
	}
	return whole, broken, slices.DeleteFunc(slices.Clone(chosen), func(seq int64) bool { return !left[seq] })
}

func seqsOf(packs []pack) []int64 {
	seqs := make([]int64, len(packs))
	for i, p := range packs {
		seqs[i] = p.seq
	}
	return seqs
}
