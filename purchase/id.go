package purchase

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
)

// EntryID is a version 7 UUID. An operation's id is that of its first entry.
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

// Plus is the id that comes n later in the same [IDSeries].
func (id EntryID) Plus(n int) EntryID {
	binary.BigEndian.PutUint64(id[8:], binary.BigEndian.Uint64(id[8:])+uint64(n))
	return id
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
