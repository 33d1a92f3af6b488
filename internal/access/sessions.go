package access

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"time"
)

// SessionLifetime is one shift on call.
const SessionLifetime = 12 * time.Hour

// A Session is the secret that a browser holds in place of a token.
type Session string

// OpenSession returns no session unless the token is a member's or the operator's.
func (d *Directory) OpenSession(ctx context.Context, token string) (Session, error) {
	caller, err := d.ByToken(ctx, token)
	if err != nil || !caller.May(Staff) {
		return "", err
	}
	session := Session(rand.Text())
	var proof []byte
	if caller == TheOperator {
		proof = session.proofOf(hashOf(token))
	}
	// The token is looked up again, in case its name has just gone to somebody else.
	opened, err := d.pool.Exec(ctx, `
		WITH pruned AS (DELETE FROM staff_sessions WHERE expires_at < now()),
		member AS (SELECT name FROM staff WHERE token_hash = $2 FOR KEY SHARE)
		INSERT INTO staff_sessions (secret_hash, name, token_proof, expires_at)
		SELECT $1, (TABLE member), $3, now() + $4::interval WHERE $3::bytea IS NOT NULL OR EXISTS (TABLE member)`,
		stored(string(session)), stored(token), proof, SessionLifetime)
	if err != nil || opened.RowsAffected() == 0 {
		return "", err
	}
	return session, nil
}

// BySession returns a stranger if the session has ended. The operator's ends
// when its token leaves the configuration.
func (d *Directory) BySession(ctx context.Context, session Session) (Caller, error) {
	var (
		member Caller
		proof  []byte
	)
	err := d.lookUp(ctx, `
		SELECT coalesce(name, ''), coalesce(role, ''), token_proof FROM staff_sessions LEFT JOIN staff USING (name)
		WHERE secret_hash = $1 AND now() < expires_at`, string(session), &member.Name, &member.Role, &proof)
	for token, caller := range d.configured.callers {
		if caller == TheOperator && hmac.Equal(proof, session.proofOf(token)) {
			return caller, err
		}
	}
	return member, err
}

// EndSession ends a session on every instance, and for every copy of its cookie.
func (d *Directory) EndSession(ctx context.Context, session Session) error {
	_, err := d.pool.Exec(ctx, `DELETE FROM staff_sessions WHERE secret_hash = $1`, stored(string(session)))
	return err
}

func (s Session) proofOf(token hash) []byte {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write(token[:])
	return mac.Sum(nil)
}
