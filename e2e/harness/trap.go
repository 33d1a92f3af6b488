package harness

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/stretchr/testify/require"
)

// SQLSTATEs for a [Snare] to raise.
const (
	SerializationFailure = "40001"
	Deadlock             = "40P01"
	// PlainError is neither a conflict nor an outage, so no retry helps.
	PlainError = "P0001"
)

// A Snare says which row changes a trigger catches, and what it does to them.
type Snare struct {
	// On is the trigger's events and table, such as "INSERT ON ledger".
	On string
	// When is a condition on NEW and OLD. Empty catches every row.
	When string
	// AtCommit defers the trigger until COMMIT.
	AtCommit bool
	// Raise is a SQLSTATE. Empty stalls the transaction until the trap is disarmed.
	Raise string
	// Times limits the catches. Zero is without limit.
	Times int
}

// A Trap is a [Snare] in the database. Its state is in sequences, which no
// snapshot hides and no rollback undoes.
type Trap struct {
	system *System
	name   string
}

const trapSQL = `
CREATE SEQUENCE %[1]s_armed MINVALUE 0;
CREATE SEQUENCE %[1]s_catches;
SELECT setval('%[1]s_armed', 1);
CREATE FUNCTION %[1]s() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF pg_sequence_last_value('%[1]s_armed') = 1 THEN
        IF nextval('%[1]s_catches') <= %[2]d THEN %[3]s; END IF;
    END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER %[1]s AFTER %[4]s %[5]s FOR EACH ROW WHEN (%[6]s) EXECUTE FUNCTION %[1]s()`

// SetTrap installs an armed trap.
func (s *System) SetTrap(snare Snare) *Trap {
	s.t.Helper()
	name, timing := "trap_"+strings.ToLower(NewKey()), ""
	action := fmt.Sprintf("RAISE 'caught in a trap' USING errcode = '%s'", snare.Raise)
	if snare.Raise == "" {
		// Polling, as a wait on a lock would meet the service's lock_timeout.
		action = fmt.Sprintf("WHILE pg_sequence_last_value('%s_armed') = 1 LOOP PERFORM pg_sleep(0.005); END LOOP", name)
	}
	if snare.AtCommit {
		timing = "INITIALLY DEFERRED"
	}
	s.Exec(fmt.Sprintf(trapSQL, name, cmp.Or(snare.Times, math.MaxInt32), action, snare.On, timing, cmp.Or(snare.When, "true")))
	return &Trap{system: s, name: name}
}

// Arm undoes Disarm.
func (p *Trap) Arm() { p.system.Exec(`SELECT setval($1, 1)`, p.name+"_armed") }

// Disarm lets stalled transactions go on, and later ones pass.
func (p *Trap) Disarm() { p.system.Exec(`SELECT setval($1, 0)`, p.name+"_armed") }

// Catches counts the rows that met the trap while it was armed.
func (p *Trap) Catches() int {
	return p.system.Count(`SELECT coalesce(pg_sequence_last_value($1), 0)`, p.name+"_catches")
}

// AwaitCatch waits until a transaction has met the trap.
func (p *Trap) AwaitCatch() {
	p.system.t.Helper()
	Await(p.system.t, "a transaction meets the trap", func() bool { return p.Catches() > 0 })
}

// LockUsers holds users' rows in a rival transaction, which commits a new
// version of them at unlock.
func (s *System) LockUsers(users ...string) (unlock func()) {
	s.t.Helper()
	ctx := context.Background()
	rival, err := s.DB.Begin(ctx)
	require.NoError(s.t, err)
	unlock = func() { _ = rival.Commit(ctx) } // a rival that lost its server holds no lock either
	s.t.Cleanup(unlock)
	tag, err := rival.Exec(ctx, `UPDATE wallets SET balance = balance WHERE currency = 'gold' AND user_id = ANY($1)`, users)
	require.NoError(s.t, err)
	require.EqualValues(s.t, len(users), tag.RowsAffected())
	return unlock
}
