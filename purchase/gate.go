package purchase

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/purchased/purchased/txretry"
)

// A transaction passes the gate first, before its snapshot is fixed. One that
// waited there sees what the holder wrote, where waiting on a row would have
// ended in a serialization failure.
const (
	// Any number of groups pass together.
	gateShared = `LOCK TABLE catalogue_gate IN ROW SHARE MODE`
	// Groups that take limited stock take turns, and hold up no others.
	gateInTurn = `LOCK TABLE catalogue_gate IN SHARE UPDATE EXCLUSIVE MODE`
	// No group runs meanwhile.
	gateAlone = `LOCK TABLE catalogue_gate IN EXCLUSIVE MODE`
)

const (
	// A group that has lost this often runs alone, or a busier instance working on
	// the same wallet could starve it.
	lossesBeforeRunningAlone = 3

	// Many times a group's length. Past it, the gate's holder is taken to be stuck.
	turnTimeout = 250 * time.Millisecond
	// How long one locked row may hold up a shared lane.
	sharedLockTimeout = 50 * time.Millisecond
	// An isolated group tries briefly and then rests, holding no connection or lock.
	isolatedLockTimeout = 10 * time.Millisecond
	// A payment holds many users' rows while it waits for one.
	paymentLockTimeout = 20 * time.Millisecond
	// All buyers queue behind an editor who waits for the gate.
	editorLockTimeout = time.Second
)

var (
	errGateBusy    = errors.New("the gate is held")
	errStockLocked = errors.New("an item's stock is locked")
)

// A lockPlan says how a transaction passes the gate, and how long it waits for a row.
type lockPlan struct {
	takesStock bool
	// skipTurns is for when the gate's holder is stuck. Turns only save retries,
	// so it is safe to do without them.
	skipTurns   bool
	lockTimeout time.Duration
}

func (p lockPlan) passGate(tx *txretry.Tx) {
	gate, timeout := gateShared, p.lockTimeout
	switch {
	case p.skipTurns:
	case tx.Attempt() > lossesBeforeRunningAlone:
		gate, timeout = gateAlone, turnTimeout
	case p.takesStock || tx.Attempt() > 1:
		gate, timeout = gateInTurn, turnTimeout
	}
	setLockTimeout(tx, timeout)
	blameTimeoutOn(errGateBusy, tx.Queue(gate))
	if timeout != p.lockTimeout {
		setLockTimeout(tx, p.lockTimeout)
	}
}

// stopBuyers waits for the groups under way, and keeps others out until tx ends.
func stopBuyers(tx *txretry.Tx) {
	setLockTimeout(tx, editorLockTimeout)
	tx.Queue(gateAlone)
}

func setLockTimeout(tx *txretry.Tx, timeout time.Duration) {
	tx.Queue(`SET LOCAL lock_timeout = ` + strconv.FormatInt(timeout.Milliseconds(), 10))
}

// blameTimeoutOn wraps the statement's lock timeout in cause, since PostgreSQL
// does not say what was locked.
func blameTimeoutOn(cause error, statement *pgx.QueuedQuery) {
	read := statement.Fn
	statement.Fn = func(results pgx.BatchResults) (err error) {
		if read != nil {
			err = read(results)
		} else {
			_, err = results.Exec()
		}
		if isLockTimeout(err) {
			return fmt.Errorf("%w: %w", cause, err)
		}
		return err
	}
}

// IsBusy reports whether other transactions kept this one from its rows, by
// holding a lock for too long or by winning every conflict.
func IsBusy(err error) bool { return isLockTimeout(err) || errors.Is(err, txretry.ErrRetriesExhausted) }

func isLockTimeout(err error) bool {
	const lockNotAvailable = "55P03"
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == lockNotAvailable
}

func violated(err error) (constraint string) {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.ConstraintName
	}
	return ""
}
