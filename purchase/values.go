package purchase

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/purchased/purchased/internal/problem"
)

// Ids are opaque and case-sensitive. [CheckID] has the rules.
type (
	// UserID names a player.
	UserID string
	// ItemID names something in the catalogue or an inventory.
	ItemID string
	// Currency names a kind of money.
	Currency string
	// CampaignID names a bulk reward.
	CampaignID string
	// Actor names who asked for an operation.
	Actor string
)

// Amount is money, in whole units of a currency. In a [Line] it also counts items.
type Amount int64

// Quantity is a number of items.
type Quantity int64

// Sum is a total in decimal digits, exact at any size. In JSON it is a number.
type Sum string

// MarshalJSON writes the digits bare.
func (s Sum) MarshalJSON() ([]byte, error) { return []byte(s), nil }

const (
	// DefaultCurrency applies where none is named.
	DefaultCurrency Currency = "gold"
	// ServiceActor is the game's backend.
	ServiceActor Actor = "service"
	// MaxWhole bounds amounts, balances and quantities: JSON readers keep whole
	// numbers exact only up to here.
	MaxWhole = 1<<53 - 1

	maxIDBytes     = 128
	maxNameBytes   = 256
	maxReasonBytes = 1000
)

// CheckID refuses what cannot be an id, calling it field.
func CheckID[ID ~string](field string, id ID) error {
	text := string(id)
	switch {
	case text == "":
		return problem.Invalidf("%s is required", field)
	case len(text) > maxIDBytes:
		return problem.Invalidf("%s has %d bytes; the limit is %d", field, len(text), maxIDBytes)
	case !utf8.ValidString(text):
		return problem.Invalidf("%s is not valid UTF-8", field)
	case strings.ContainsFunc(text, unicode.IsControl):
		return problem.Invalidf("%s contains a control character", field)
	case strings.TrimSpace(text) != text:
		return problem.Invalidf("%s begins or ends with a space", field)
	}
	return nil
}

// CheckWhole refuses a number outside least to MaxWhole, calling it field.
func CheckWhole[N ~int64](field string, number, least N) error {
	if number < least || number > MaxWhole {
		return problem.Invalidf("%s must be a whole number from %d to %d", field, least, int64(MaxWhole))
	}
	return nil
}

// CheckText refuses free text that is blank, too long or not storable, calling it field.
func CheckText(field, text string, maxBytes int) error {
	switch {
	case strings.TrimSpace(text) == "":
		return problem.Invalidf("%s is required", field)
	case len(text) > maxBytes:
		return problem.Invalidf("%s has %d bytes; the limit is %d", field, len(text), maxBytes)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return problem.Invalidf("%s must be UTF-8 text without NUL characters", field)
	}
	return nil
}

// CheckTime refuses a time that RFC 3339 cannot write in UTC, calling it field. Nil passes.
func CheckTime(field string, at *time.Time) error {
	if at != nil && (at.UTC().Year() < 1 || at.UTC().Year() > 9999) {
		return problem.Invalidf("%s must fall in the years 1 to 9999, in UTC", field)
	}
	return nil
}

func checkOptional[N ~int64](field string, number *N, least N) error {
	if number == nil {
		return nil
	}
	return CheckWhole(field, *number, least)
}

func checkOptionalReason(reason string) error {
	if reason == "" {
		return nil
	}
	return CheckText("reason", reason, maxReasonBytes)
}
