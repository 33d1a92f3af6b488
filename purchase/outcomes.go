package purchase

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/problem"
)

// RefusalLifetime is the least time for which a refusal stays stored under its key.
const RefusalLifetime = 24 * time.Hour

// A storedOutcome is the first outcome that a key got.
type storedOutcome struct {
	fingerprint int64
	user        UserID // only in a book
	Outcome
}

func (s storedOutcome) replay(request keyedRequest) Outcome {
	if s.fingerprint != request.fingerprint {
		return Outcome{Refusal: problem.New(problem.KeyReused, "this Idempotency-Key was used for a different request of this user; send a new key")}
	}
	s.Replayed = true
	return s.Outcome
}

// usesUpKey holds unless the request alone explains its refusal. One that rests on
// the shop's state is stored, so that a late duplicate cannot charge a user who was told no.
func (o Outcome) usesUpKey() bool {
	return o.Refusal == nil || o.Refusal.Code.Kind() == problem.Conflict
}

// IsUsedKey reports whether a transaction failed because its key already has an outcome.
func IsUsedKey(err error) bool { return violated(err) == "one_outcome_per_key" }

// answerReplays answers the jobs whose keys have an outcome, and returns the others.
// It reads outside any transaction, which is safe because outcomes never change.
func (s *Shop) answerReplays(ctx context.Context, group []*job) (others []*job, err error) {
	keys := make([]keyHash, len(group))
	for i, job := range group {
		keys[i] = job.In.keyHash
	}
	stored, err := readOutcomes(ctx, s.writes, keys)
	if err == nil && len(stored) > 0 {
		err = AwaitStandby(ctx, s.writes)
	}
	if err != nil {
		return nil, err
	}
	for _, job := range group {
		if first, found := stored[job.In.keyHash]; found {
			job.Answer(first.replay(job.In), nil)
		} else {
			others = append(others, job)
		}
	}
	return others, nil
}

func readOutcomes(ctx context.Context, pool *pgxpool.Pool, keys []keyHash) (map[keyHash]storedOutcome, error) {
	hashes := make(pgtype.FlatArray[pgtype.UUID], len(keys))
	for i, key := range keys {
		hashes[i] = pgtype.UUID{Bytes: key, Valid: true}
	}
	stored, keyOf := map[keyHash]storedOutcome{}, map[EntryID]keyHash{}
	var (
		hash        pgtype.UUID
		fingerprint int64
		id          EntryID
		refusal     problem.Error
	)
	rows, _ := pool.Query(ctx, `SELECT key_hash, fingerprint, entry_id, code, detail, fields FROM outcomes WHERE key_hash = ANY($1)`, hashes)
	_, err := pgx.ForEachRow(rows, []any{&hash, &fingerprint, &id, &refusal.Code, &refusal.Detail, &refusal.Fields}, func() error {
		found := storedOutcome{fingerprint: fingerprint}
		if refusal.Code != "" {
			found.Refusal, refusal.Fields = new(refusal), nil
		} else if id != (EntryID{}) { // or else it is an AnswerKey's
			keyOf[id] = hash.Bytes
		}
		stored[hash.Bytes] = found
		return nil
	})
	if err != nil || len(keyOf) == 0 {
		return stored, err
	}
	operations, err := operationsByID(ctx, pool, slices.Collect(maps.Keys(keyOf)))
	if err == nil && len(operations) != len(keyOf) {
		return nil, errors.New("an idempotency key points to a ledger entry that is missing; run the audit")
	}
	for _, operation := range operations {
		key := keyOf[operation.ID]
		stored[key] = storedOutcome{fingerprint: stored[key].fingerprint, Outcome: Outcome{Operation: operation}}
	}
	return stored, err
}

// OutcomeOf returns what is stored under a user's key, if anything.
func (s *Shop) OutcomeOf(ctx context.Context, user UserID, key Key) (outcome Outcome, found bool, err error) {
	hash := hashKey(user, key)
	stored, err := readOutcomes(ctx, s.reads, []keyHash{hash})
	first, found := stored[hash]
	return first.Outcome, found && first.Outcome != Outcome{}, err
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
