package purchase

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
)

// Kind says why money or goods moved.
type Kind string

// The kinds of ledger entry.
const (
	KindPurchase    Kind = "purchase"
	KindRefund      Kind = "refund"
	KindCredit      Kind = "credit"
	KindDebit       Kind = "debit"
	KindConsumption Kind = "consumption"
	KindReward      Kind = "reward"
)

// An Entry is one row of the ledger: a movement of money, of goods, or of both.
type Entry struct {
	ID        EntryID    `json:"entry_id"`
	Kind      Kind       `json:"kind"`
	User      UserID     `json:"user_id"`
	Currency  Currency   `json:"currency,omitzero"`
	Amount    Amount     `json:"amount"`  // negative when money left
	Balance   Amount     `json:"balance"` // of Currency, afterwards
	Item      ItemID     `json:"item_id,omitzero"`
	Quantity  Quantity   `json:"quantity"` // negative when goods left
	RefundOf  EntryID    `json:"refund_of,omitzero"`
	Campaign  CampaignID `json:"campaign_id,omitzero"`
	Reason    string     `json:"reason,omitzero"`
	CreatedAt time.Time  `json:"created_at"`
	// Attempts is which attempt of its transaction committed.
	Attempts int    `json:"-"`
	TraceID  string `json:"-"`
}

// EntryID is a version 7 UUID. A purchase's id is that of its entry.
type EntryID [16]byte

// ParseEntryID reads an id as String writes it, and in no other spelling.
func ParseEntryID(text string) (EntryID, bool) {
	id, err := uuid.Parse(text)
	if err != nil || id.String() != text {
		return EntryID{}, false
	}
	return EntryID(id), true
}

func (id EntryID) String() string { return uuid.UUID(id).String() }

// MarshalText implements encoding.TextMarshaler.
func (id EntryID) MarshalText() ([]byte, error) { return uuid.UUID(id).MarshalText() }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *EntryID) UnmarshalText(text []byte) error { return (*uuid.UUID)(id).UnmarshalText(text) }

// UUIDValue stores the zero id as NULL.
func (id EntryID) UUIDValue() (pgtype.UUID, error) {
	return pgtype.UUID{Bytes: id, Valid: id != EntryID{}}, nil
}

// ScanUUID reads NULL as the zero id.
func (id *EntryID) ScanUUID(value pgtype.UUID) error {
	*id = value.Bytes
	return nil
}

// Time is the entry's creation time, to the millisecond.
func (id EntryID) Time() time.Time {
	return time.UnixMilli(int64(binary.BigEndian.Uint64(id[:8]) >> 16)).UTC()
}

// FirstIDAt is below every id made at or after the instant, and above every
// earlier one. It turns a range of time into a range of the primary key.
func FirstIDAt(at time.Time) (id EntryID) {
	micros := uint64(max(at.UnixMicro(), 0))
	binary.BigEndian.PutUint64(id[:8], micros/1000<<16|0x7000|micros%1000*4096/1000)
	id[8] = 0x80
	return id
}

// IDSeries makes ascending ids for one instant of the database's clock, which
// unlike the process's clock is the same for every instance.
type IDSeries struct {
	base EntryID
	last uint64
}

// NewIDSeries starts a series at a random point within the instant.
func NewIDSeries(at time.Time) IDSeries {
	return IDSeries{base: FirstIDAt(at), last: 1<<63 | rand.Uint64()>>3}
}

// Next returns an id above all that the series returned before.
func (s *IDSeries) Next() EntryID {
	s.last++
	id := s.base
	binary.BigEndian.PutUint64(id[8:], s.last)
	return id
}
