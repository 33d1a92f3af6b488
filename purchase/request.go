package purchase

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"strings"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/txretry"
)

// Key is an idempotency key. Its scope is the user.
type Key string

const maxKeyBytes = 255

// A Request asks for one operation on one user's holdings, once.
type Request struct {
	User    UserID
	Key     Key
	Command Command
	// Actor is who asks; by default, [ServiceActor]. A replay may come from another.
	Actor Actor
	// TraceParent, a W3C traceparent, is passed on to the request's event.
	TraceParent string
	// Record, if set, adds statements to the transaction that makes the operation.
	// It may run for several attempts, so it must touch nothing but tx.
	Record func(tx *txretry.Tx, operation *Operation)
}

// An Outcome is what came of a request: an operation, or a refusal.
type Outcome struct {
	Operation *Operation
	Refusal   *problem.Error
	// Replayed says that an earlier request with this key was given the outcome.
	Replayed bool
}

// A Command is a [Buy], [Credit], [Debit], [Consume], [Exchange] or [Refund].
type Command interface {
	check() error
	// meaning is the same for two commands if and only if one may replay the
	// other. Fingerprints of it are stored, so its wording must never change.
	meaning() string
	// items are those whose terms the rule reads.
	items() []ItemID
	// needs adds the rows that the rule reads or changes.
	needs(*needs)
	// propose is the rule. It reads the book and changes nothing.
	propose(b *book, user UserID) (*Operation, *problem.Error)
}

func (r Request) check() error {
	return cmp.Or(r.Key.check(), CheckID("user_id", r.User), r.Command.check())
}

func (k Key) check() error {
	if k == "" {
		return problem.New(problem.KeyRequired, "send an Idempotency-Key header: a new value for each new request, the same value when you send it again")
	}
	if len(k) > maxKeyBytes || strings.ContainsFunc(string(k), func(r rune) bool { return r < ' ' || r > '~' }) {
		return problem.Invalidf("Idempotency-Key must be 1 to %d printable ASCII characters", maxKeyBytes)
	}
	return nil
}

// keyHash stands for a user's key. Its fixed width keeps the busiest index small.
type keyHash [16]byte

func hashKey(user UserID, key Key) keyHash {
	sum := sha256.Sum256([]byte(string(user) + "\x00" + string(key)))
	return keyHash(sum[:16])
}

// A keyedRequest is a request with the two hashes that idempotency compares.
// A campaign's payment has no key, and so no hashes: its campaign pays it once.
type keyedRequest struct {
	Request
	keyHash     keyHash
	fingerprint int64
}

func (r Request) keyed() keyedRequest {
	return keyedRequest{Request: r, keyHash: hashKey(r.User, r.Key), fingerprint: fingerprintOf(r.Command.meaning())}
}

func fingerprintOf(meaning string) int64 {
	sum := sha256.Sum256([]byte(meaning))
	return int64(binary.BigEndian.Uint64(sum[:]))
}
