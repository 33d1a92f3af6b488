package purchase

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/txretry"
)

// An AnswerKey gives one outcome to a request that is not one operation, such as
// claiming many rewards. It shares the user's keys with [Shop.Submit].
type AnswerKey struct{ request keyedRequest }

// NewAnswerKey checks a key. Meaning tells the request from others; it is stored, so it must never change.
func NewAnswerKey(user UserID, key Key, meaning string) (AnswerKey, error) {
	return AnswerKey{keyedRequest{keyHash: hashKey(user, key), fingerprint: fingerprintOf(meaning)}}, cmp.Or(key.check(), CheckID("user_id", user))
}

// Load reads the stored answer, if there is one. A key that another request has used is refused.
func (k AnswerKey) Load(ctx context.Context, pool *pgxpool.Pool, answer any) (found bool, err error) {
	var (
		first storedOutcome
		text  []byte
	)
	err = pool.QueryRow(ctx, `SELECT fingerprint, answer FROM outcomes WHERE key_hash = $1`, EntryID(k.request.keyHash)).Scan(&first.fingerprint, &text)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return false, nil
	case err != nil:
		return false, err
	}
	if reused := first.replay(k.request).Refusal; reused != nil {
		return false, reused
	}
	return true, cmp.Or(json.Unmarshal(text, answer), AwaitStandby(ctx, pool))
}

// Save stores the answer for ever. If the key has been used since [AnswerKey.Load],
// the transaction fails with an error for which [IsUsedKey] holds.
func (k AnswerKey) Save(tx *txretry.Tx, answer any) error {
	text, err := json.Marshal(answer)
	tx.Queue(`INSERT INTO outcomes (key_hash, fingerprint, code, detail, answer) VALUES ($1, $2, '', '', $3)`,
		EntryID(k.request.keyHash), k.request.fingerprint, string(text))
	return err
}
