package notifier

import (
	"context"
	"net/mail"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/text/language"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// An Address is one bare e-mail address.
type Address string

// SMTP's limit on a path, less its angle brackets.
const maxAddressBytes = 254

func (a Address) check() error {
	text := string(a)
	if len(text) > maxAddressBytes {
		return problem.Invalidf("email has %d bytes; the limit is %d", len(text), maxAddressBytes)
	}
	parsed, err := mail.ParseAddress(text)
	// Some mail software decodes "=?" even inside an address, into another address.
	if err != nil || parsed.Address != text || strings.Contains(text, "=?") || strings.ContainsFunc(text, invisible) {
		return problem.Invalidf("email must be one bare address, such as alice@example.com, or null to remove it")
	}
	return nil
}

func invisible(r rune) bool { return !unicode.IsPrint(r) }

// A Locale is a BCP 47 language tag, such as ko or pt-BR.
type Locale string

// Longer than any tag that names a language, a script and a region.
const maxLocaleBytes = 35

func (l Locale) parse() (language.Tag, error) {
	tag, err := language.Parse(string(l))
	if err != nil || tag.IsRoot() || len(l) > maxLocaleBytes {
		return tag, problem.Invalidf("locale must be a language tag of at most %d bytes, such as ko or pt-BR", maxLocaleBytes)
	}
	return tag, nil
}

// A Contact says how to reach a user. What is not known is nil.
type Contact struct {
	Email  *Address `json:"email"`
	Locale *Locale  `json:"locale"`
}

// A ContactChange sets the fields that it names, and removes those that are nil.
type ContactChange struct {
	Contact
	SetEmail, SetLocale bool
}

// SetContact changes where a user's receipts go and their language, and returns
// the result. Removing the address also stops the receipts that are still waiting.
func SetContact(ctx context.Context, pool *pgxpool.Pool, user purchase.UserID, change ContactChange) (Contact, error) {
	if change.Email != nil {
		if err := change.Email.check(); err != nil {
			return Contact{}, err
		}
	}
	if change.Locale != nil {
		tag, err := change.Locale.parse()
		if err != nil {
			return Contact{}, err
		}
		change.Locale = new(Locale(tag.String()))
	}
	return txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (now Contact, err error) {
		if change.SetEmail {
			setOrRemove(tx, "contacts", "email", user, change.Email)
		}
		if change.SetLocale {
			setOrRemove(tx, "locales", "locale", user, change.Locale)
		}
		err = tx.QueryRow(ctx, `SELECT (SELECT email FROM contacts WHERE user_id = $1), (SELECT locale FROM locales WHERE user_id = $1)`, user).
			Scan(&now.Email, &now.Locale)
		return now, err
	}, txretry.WithIsolation(pgx.ReadCommitted))
}

func setOrRemove[T any](tx *txretry.Tx, table, column string, user purchase.UserID, value *T) {
	if value == nil {
		tx.Queue(`DELETE FROM `+table+` WHERE user_id = $1`, user)
		return
	}
	tx.Queue(`INSERT INTO `+table+` (user_id, `+column+`) VALUES ($1, $2) ON CONFLICT (user_id) DO UPDATE SET `+column+` = $2`, user, *value)
}
