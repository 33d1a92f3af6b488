package access

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/database"
)

// Only a token that begins like this is looked up, so a game with a wrong token costs no query.
const staffTokenPrefix = "staff_"

const lookupTimeout = 5 * time.Second

// A Directory knows the configured tokens, the staff and their sessions. It reads
// the database for each request of a member, so a removal or a new role holds at
// once on every instance.
type Directory struct {
	pool       *pgxpool.Pool
	configured Tokens
}

// NewDirectory returns the directory of a migrated database.
func NewDirectory(pool *pgxpool.Pool, configured Tokens) *Directory {
	return &Directory{pool: pool, configured: configured}
}

// ByToken returns a stranger for an unknown token.
func (d *Directory) ByToken(ctx context.Context, token string) (Caller, error) {
	if caller := d.configured.Caller(token); caller != (Caller{}) || !strings.HasPrefix(token, staffTokenPrefix) {
		return caller, nil
	}
	var member Caller
	err := d.lookUp(ctx, `SELECT name, role FROM staff WHERE token_hash = $1`, token, &member.Name, &member.Role)
	return member, err
}

// lookUp scans the row that a secret's hash finds, if there is one.
func (d *Directory) lookUp(ctx context.Context, sql, secret string, into ...any) error {
	ctx, cancel := context.WithTimeout(database.WithShare(ctx, "staff"), lookupTimeout)
	defer cancel()
	if err := d.pool.QueryRow(ctx, sql, stored(secret)).Scan(into...); !errors.Is(err, pgx.ErrNoRows) {
		return err
	}
	return nil
}

// stored is all that the database learns of a secret.
func stored(secret string) []byte {
	sum := hashOf(secret)
	return sum[:]
}
