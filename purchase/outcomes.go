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

	"github.com/purchased/purchased/internal/problem"
)

// RefusalLifetime is the least time for which a refusal stays pinned to its key.
const RefusalLifetime = 24 * time.Hour

// A forecast is what a lane expects of its next group, from those before. A
// wrong one costs a repeated transaction, never a wrong outcome.
type forecast struct {
	limitedStock     bool
	checkKeysUntil   time.Time
	allHoldingsUntil time.Time
}

// Replays come in spells, when clients time out. Each surprise costs a rollback,
// so a lane that has had one looks out for its like for this long.
const warySpell = 5 * time.Second

// An outcome that is not pinned inserts nothing, so it cannot tell a used key from a new one.
var errUntestedKey = errors.New("a key must be looked up first")

// resolve gives every request its outcome: the pinned one, or a new one. With an
// error, it still returns the pinned ones that it found.
//
// It first takes the keys to be new, and leaves it to their primary key to say
// otherwise. Then it looks them up before BEGIN. That takes no
// predicate locks, and is safe because pins never change.
func (s *Shop) resolve(ctx context.Context, requests []keyedRequest, next *forecast, how manner) ([]Outcome, error) {
	outcomes := make([]Outcome, len(requests))
	open := make([]int, len(requests)) // the positions that have no outcome yet
	for i := range open {
		open[i] = i
	}
	how.keysChecked = how.keysChecked || time.Now().Before(next.checkKeysUntil)
	how.allHoldings = how.allHoldings || time.Now().Before(next.allHoldingsUntil)
	for {
		if how.keysChecked {
			var err error
			if open, err = s.replayPinned(ctx, requests, open, outcomes); err != nil || len(open) == 0 {
				return outcomes, err
			}
		}
		group := make([]keyedRequest, len(open))
		for i, position := range open {
			group[i] = requests[position]
		}
		decided, err := s.transact(ctx, group, next.limitedStock, how)
		switch constraint := violated(err); {
		case constraint == "one_outcome_per_key", errors.Is(err, errUntestedKey):
			how.keysChecked, next.checkKeysUntil = true, time.Now().Add(warySpell)
			continue // each further round finds at least one more pin, so this ends
		case constraint == "quantity_in_range" && !how.allHoldings:
			how.allHoldings, next.allHoldingsUntil = true, time.Now().Add(warySpell)
			continue
		case err != nil:
			return outcomes, err
		}
		next.limitedStock = decided.hadLimitedStock
		for i, position := range open {
			outcomes[position] = decided.outcomes[i]
		}
		return outcomes, nil
	}
}

func violated(err error) (constraint string) {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.ConstraintName
	}
	return ""
}

// replayPinned fills in the outcomes at those positions whose keys are pinned, and returns the others.
func (s *Shop) replayPinned(ctx context.Context, requests []keyedRequest, positions []int, outcomes []Outcome) (unpinned []int, err error) {
	keys := make([]keyHash, len(positions))
	for i, position := range positions {
		keys[i] = requests[position].keyHash
	}
	pins, err := s.readPins(ctx, keys)
	if err == nil && len(pins) > 0 {
		err = AwaitStandby(ctx, s.pool)
	}
	if err != nil {
		return nil, err
	}
	for _, position := range positions {
		if first, seen := pins[requests[position].keyHash]; seen {
			outcomes[position] = first.replay(requests[position])
		} else {
			unpinned = append(unpinned, position)
		}
	}
	return unpinned, nil
}

func (s *Shop) readPins(ctx context.Context, keys []keyHash) (map[keyHash]pin, error) {
	hashes := make(pgtype.FlatArray[pgtype.UUID], len(keys))
	for i, key := range keys {
		hashes[i] = pgtype.UUID{Bytes: key, Valid: true}
	}
	pins, keyOfEntry := map[keyHash]pin{}, map[EntryID]keyHash{}
	var (
		hash    pgtype.UUID
		found   pin
		refusal problem.Error
	)
	rows, _ := s.pool.Query(ctx, `SELECT key_hash, fingerprint, entry_id, code, detail FROM outcomes WHERE key_hash = ANY($1)`, hashes)
	_, err := pgx.ForEachRow(rows, []any{&hash, &found.fingerprint, &found.outcome.Entry.ID, &refusal.Code, &refusal.Detail}, func() error {
		if found.outcome.Refusal = nil; refusal.Code != "" {
			found.outcome.Refusal = new(refusal)
		} else {
			keyOfEntry[found.outcome.Entry.ID] = hash.Bytes
		}
		pins[hash.Bytes] = found
		return nil
	})
	if err != nil || len(keyOfEntry) == 0 {
		return pins, err
	}
	return pins, s.fillEntries(ctx, pins, keyOfEntry)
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
	tag, err := s.reads.Exec(ctx, `
		DELETE FROM outcomes WHERE ctid = ANY(ARRAY(
			SELECT ctid FROM outcomes WHERE refused_at < now() - $1::interval
			ORDER BY refused_at LIMIT $2 FOR UPDATE SKIP LOCKED))`, max(age, RefusalLifetime), limit)
	return tag.RowsAffected(), err
}
