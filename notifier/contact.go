package notifier

import (
	"context"
	"net/mail"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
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

// SetContact stores where a user's receipts go. Nil removes the address, which
// also stops the receipts that are still waiting.
func SetContact(ctx context.Context, pool *pgxpool.Pool, user purchase.UserID, address *Address) error {
	if address == nil {
		_, err := pool.Exec(ctx, `DELETE FROM contacts WHERE user_id = $1`, user)
		return err
	}
	if err := address.check(); err != nil {
		return err
	}
	_, err := pool.Exec(ctx, `
		INSERT INTO contacts (user_id, email) VALUES ($1, $2)
		ON CONFLICT (user_id) DO UPDATE SET email = excluded.email`, user, *address)
	return err
}
