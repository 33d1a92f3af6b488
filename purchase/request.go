package purchase

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/purchased/purchased/internal/problem"
)

// Key is an idempotency key. Its scope is the user.
type Key string

const maxKeyBytes = 255

// A Request asks for one change to one user's holdings, once.
type Request struct {
	User    UserID
	Key     Key
	Command Command
	// TraceParent, a W3C traceparent, is passed on to the request's event.
	TraceParent string
}

// An Outcome is what came of a request: a ledger entry, or a refusal.
type Outcome struct {
	Entry   Entry
	Refusal *problem.Error
	// Replayed says that an earlier request with this key was given the outcome.
	Replayed bool
}

// A Command is a [Buy], [Credit], [Debit], [Consume] or [Refund].
type Command interface {
	check() error
	// meaning is the same for two commands if and only if one may replay the
	// other. Fingerprints of it are stored, so its wording must never change.
	meaning() string
	touches() footprint
	decide(b *book, user UserID) (Entry, *problem.Error)
}

// A footprint is what a command needs loaded, besides its user.
type footprint struct {
	traded     ItemID // its catalogue row, its holding and, unless currency is set, the wallet of its price
	held       ItemID
	currency   Currency
	refunded   EntryID
	takesGoods bool
}

// Buy pays the catalogue's price for goods.
type Buy struct {
	Item     ItemID
	Quantity Quantity
	// ExpectedPrice, if set, is the price per unit that the user was shown.
	ExpectedPrice *Amount
}

func (c Buy) check() error {
	return cmp.Or(CheckID("item_id", c.Item), CheckWhole("quantity", c.Quantity, 1), checkOptional("expected_price", c.ExpectedPrice, 0))
}

func (c Buy) meaning() string {
	expected := Amount(-1)
	if c.ExpectedPrice != nil {
		expected = *c.ExpectedPrice
	}
	return fmt.Sprintf("buy %q %d %d", c.Item, c.Quantity, expected)
}

func (c Buy) touches() footprint { return footprint{traded: c.Item} }

// Credit adds money. Its reason may be empty.
type Credit struct {
	Currency Currency
	Amount   Amount
	Reason   string
}

func (c Credit) check() error {
	if c.Reason != "" {
		return Debit(c).check()
	}
	return cmp.Or(CheckID("currency", c.Currency), CheckWhole("amount", c.Amount, 1))
}

func (c Credit) meaning() string {
	return fmt.Sprintf("credit %q %d %q", c.Currency, c.Amount, c.Reason)
}
func (c Credit) touches() footprint { return footprint{currency: c.Currency} }

// Debit takes money away.
type Debit struct {
	Currency Currency
	Amount   Amount
	Reason   string
}

func (c Debit) check() error {
	return cmp.Or(CheckID("currency", c.Currency), CheckWhole("amount", c.Amount, 1), CheckText("reason", c.Reason, maxReasonBytes))
}
func (c Debit) meaning() string    { return fmt.Sprintf("debit %q %d %q", c.Currency, c.Amount, c.Reason) }
func (c Debit) touches() footprint { return footprint{currency: c.Currency} }

// Consume uses goods up.
type Consume struct {
	Item     ItemID
	Quantity Quantity
}

func (c Consume) check() error {
	return cmp.Or(CheckID("item_id", c.Item), CheckWhole("quantity", c.Quantity, 1))
}
func (c Consume) meaning() string    { return fmt.Sprintf("consume %q %d", c.Item, c.Quantity) }
func (c Consume) touches() footprint { return footprint{held: c.Item, takesGoods: true} }

// Refund reverses a purchase, at the price paid. [Shop.RefundRequest] makes one.
type Refund struct {
	purchase Entry
	reason   string
}

func (c Refund) check() error    { return CheckText("reason", c.reason, maxReasonBytes) }
func (c Refund) meaning() string { return fmt.Sprintf("refund %s %q", c.purchase.ID, c.reason) }
func (c Refund) touches() footprint {
	return footprint{traded: c.purchase.Item, currency: c.purchase.Currency, refunded: c.purchase.ID, takesGoods: true}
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
type keyedRequest struct {
	Request
	keyHash     keyHash
	fingerprint int64
}

func (r Request) keyed() keyedRequest {
	sum := sha256.Sum256([]byte(r.Command.meaning()))
	return keyedRequest{Request: r, keyHash: hashKey(r.User, r.Key), fingerprint: int64(binary.BigEndian.Uint64(sum[:]))}
}

// A pin ties a key to the first outcome that it got.
type pin struct {
	fingerprint int64
	outcome     Outcome
}

func (p pin) replay(request keyedRequest) Outcome {
	if p.fingerprint != request.fingerprint {
		return Outcome{Refusal: problem.New(problem.KeyReused, "this Idempotency-Key was used for a different request of this user; send a new key")}
	}
	p.outcome.Replayed = true
	return p.outcome
}
