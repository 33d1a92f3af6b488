package access

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// NewToken returns a token for a member.
func NewToken() string { return Session(rand.Text()).TokenFor("") }

// TokenFor returns a token that only the session's holder can work out again from
// the same key. So a form that is sent twice shows one token, which is stored nowhere.
func (s Session) TokenFor(key string) string {
	return staffTokenPrefix + hex.EncodeToString(s.proofOf(hashOf("token for " + key))[:20])
}

// Members returns up to limit members in the order of their names, from after the given one.
func (d *Directory) Members(ctx context.Context, after purchase.Actor, limit int) ([]Caller, error) {
	rows, _ := d.pool.Query(ctx, `SELECT name, role FROM staff WHERE name > $1 ORDER BY name LIMIT $2`, after, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Caller])
}

func (c Caller) check() error {
	for _, reserved := range []Caller{TheGame, TheOperator} {
		if strings.EqualFold(string(c.Name), string(reserved.Name)) {
			return problem.Invalidf("the name %q belongs to the %[1]s token; choose another", reserved.Name)
		}
	}
	if !c.May(Staff) {
		return problem.Invalidf("role must be %s, %s or %s", Viewer, Support, Admin)
	}
	return purchase.CheckID("name", c.Name)
}

// LockMember returns a member's role, or none if there is no such member. Other
// changes to the staff wait until tx ends, and look-ups do not.
func LockMember(ctx context.Context, tx *txretry.Tx, name purchase.Actor) (role Role, err error) {
	if err := purchase.CheckID("name", name); err != nil {
		return "", err
	}
	tx.Queue(`SELECT pg_advisory_xact_lock(hashtextextended('staff', 0))`)
	if err = tx.QueryRow(ctx, `SELECT role FROM staff WHERE name = $1`, name).Scan(&role); errors.Is(err, pgx.ErrNoRows) {
		return "", nil
	}
	return role, err
}

// SaveMember adds a member with the token, or changes the role of one, who keeps their own.
func SaveMember(tx *txretry.Tx, member Caller, token string) error {
	if err := member.check(); err != nil {
		return err
	}
	tx.Queue(`INSERT INTO staff VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET role = $2`, member.Name, member.Role, stored(token))
	return nil
}

// DeleteMember ends a member's token and sessions.
func DeleteMember(tx *txretry.Tx, name purchase.Actor) {
	tx.Queue(`DELETE FROM staff WHERE name = $1`, name)
}
