package purchase

import (
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/purchased/purchased/txretry"
)

// A transaction passes the gate first, before its snapshot is fixed. One that
// waited there sees what the holder wrote, where waiting on a row would have
// ended in a serialization failure.
const (
	// Any number of groups pass together.
	gateShared = `LOCK TABLE catalogue_gate IN ROW SHARE MODE`
	// Groups that touch limited stock take turns, and hold up no others.
	gateInTurn = `LOCK TABLE catalogue_gate IN SHARE UPDATE EXCLUSIVE MODE`
	// No group runs meanwhile.
	gateAlone = `LOCK TABLE catalogue_gate IN EXCLUSIVE MODE`
)

// A group that has lost this often runs alone, or a busier instance working on
// the same wallet could starve it.
const lossesBeforeRunningAlone = 3

func gateFor(expectLimitedStock bool, attempt int) string {
	switch {
	case attempt > lossesBeforeRunningAlone:
		return gateAlone
	case expectLimitedStock || attempt > 1:
		return gateInTurn
	default:
		return gateShared
	}
}

// PassGate, as the first statement of a transaction that calls [Pay] for a few
// users, keeps those users' own purchases from starving it.
func PassGate(tx *txretry.Tx) { tx.Queue(gateFor(false, tx.Attempt())) }

// LimitLockWaits bounds each later wait of the transaction for a lock. One that
// runs out is an error for which [IsLockTimeout] holds.
func LimitLockWaits(tx *txretry.Tx, patience time.Duration) {
	tx.Queue(`SET LOCAL lock_timeout = ` + strconv.FormatInt(patience.Milliseconds(), 10))
}

// IsLockTimeout reports whether another transaction held a lock for too long.
func IsLockTimeout(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == "55P03"
}
