package purchase

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// RefusalLifetime is the least time for which a refusal stays pinned to its key.
const RefusalLifetime = 24 * time.Hour

// resolve gives every request its outcome: the pinned one, or a new one.
//
// Pins never change, so they are read before BEGIN, where the look-up takes no
// predicate locks. Their primary key catches one that lands in between.
func (s *Shop) resolve(ctx context.Context, requests []keyedRequest, patience time.Duration) ([]Outcome, error) {
	keys, traded := make([]keyHash, len(requests)), make([]string, len(requests))
	for i, request := range requests {
		keys[i], traded[i] = request.keyHash, string(request.Command.touches().traded)
	}
	for {
		pins, scarce, err := s.lookAhead(ctx, keys, traded)
		if err != nil {
			return nil, err
		}
		outcomes := make([]Outcome, len(requests))
		fresh := make([]keyedRequest, 0, len(requests))
		positions := make([]int, 0, len(requests))
		for i, request := range requests {
			if first, seen := pins[request.keyHash]; seen {
				outcomes[i] = first.replay(request)
			} else {
				fresh, positions = append(fresh, request), append(positions, i)
			}
		}
		if len(fresh) == 0 {
			return outcomes, nil
		}
		decided, err := s.transact(ctx, fresh, scarce, patience)
		var pgErr *pgconn.PgError
		if errors.As(err, &pgErr) && pgErr.ConstraintName == "one_outcome_per_key" {
			continue // each round finds at least one more pin, so this ends
		}
		for i, outcome := range decided {
			outcomes[positions[i]] = outcome
		}
		return outcomes, err
	}
}

const (
	pinsSQL   = `SELECT key_hash, fingerprint, entry_id, code, detail FROM outcomes WHERE key_hash = ANY($1)`
	scarceSQL = `SELECT EXISTS (SELECT FROM items WHERE stock IS NOT NULL AND item_id = ANY($1))`
)

// lookAhead reads the keys' pins, and whether any traded item has limited
// stock. The latter only chooses a gate, so it may be out of date.
func (s *Shop) lookAhead(ctx context.Context, keys []keyHash, traded []string) (pins map[keyHash]pin, scarce bool, err error) {
	hashes := make(pgtype.FlatArray[pgtype.UUID], len(keys))
	for i, key := range keys {
		hashes[i] = pgtype.UUID{Bytes: key, Valid: true}
	}
	pins = map[keyHash]pin{}
	keyOfEntry := map[EntryID]keyHash{}
	var batch pgx.Batch
	batch.Queue(pinsSQL, hashes).Query(func(rows pgx.Rows) error {
		var (
			hash    pgtype.UUID
			found   pin
			refusal Refusal
		)
		_, err := pgx.ForEachRow(rows, []any{&hash, &found.fingerprint, &found.outcome.Entry.ID, &refusal.Code, &refusal.Detail}, func() error {
			if found.outcome.Refusal = nil; refusal.Code != "" {
				found.outcome.Refusal = new(refusal)
			} else {
				keyOfEntry[found.outcome.Entry.ID] = hash.Bytes
			}
			pins[hash.Bytes] = found
			return nil
		})
		return err
	})
	batch.Queue(scarceSQL, traded).QueryRow(func(row pgx.Row) error { return row.Scan(&scarce) })
	if err := s.pool.SendBatch(ctx, &batch).Close(); err != nil || len(keyOfEntry) == 0 {
		return pins, scarce, err
	}
	return pins, scarce, s.fillEntries(ctx, pins, keyOfEntry)
}

// fillEntries completes pins from the ledger, whose rows never change either.
func (s *Shop) fillEntries(ctx context.Context, pins map[keyHash]pin, keyOfEntry map[EntryID]keyHash) error {
	entries, err := s.entries(ctx, `WHERE entry_id = ANY($1)`, slices.Collect(maps.Keys(keyOfEntry)))
	if err == nil && len(entries) != len(keyOfEntry) {
		return errors.New("an idempotency key points to a ledger entry that is missing; run the audit")
	}
	for _, entry := range entries {
		hash := keyOfEntry[entry.ID]
		pins[hash] = pin{fingerprint: pins[hash].fingerprint, outcome: Outcome{Entry: entry}}
	}
	return err
}

// PruneRefusals frees the keys of up to limit refusals older than age, and
// returns how many. The key of a request that moved anything never expires.
func (s *Shop) PruneRefusals(ctx context.Context, age time.Duration, limit int) (int64, error) {
	tag, err := s.pool.Exec(ctx, `
		DELETE FROM outcomes WHERE ctid = ANY(ARRAY(
			SELECT ctid FROM outcomes WHERE refused_at < now() - $1::interval
			ORDER BY refused_at LIMIT $2 FOR UPDATE SKIP LOCKED))`, max(age, RefusalLifetime), limit)
	return tag.RowsAffected(), err
}
