package txretry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

var (
	// ErrRetriesExhausted means that every attempt lost a conflict and nothing
	// was committed. The last conflict is wrapped with it.
	ErrRetriesExhausted = errors.New("txretry: retries exhausted")

	// ErrCommitUnknown means that COMMIT was sent and no answer came: the
	// transaction may or may not have committed.
	ErrCommitUnknown = errors.New("txretry: commit outcome unknown")

	errNoConnection     = errors.New("txretry: no connection")
	errBusy             = errors.New("txretry: statement sent from a callback, or while rows are open")
	errPanicInSavepoint = errors.New("txretry: the closure went on after a panic in a savepoint")
	errEndedByClosure   = errors.New("txretry: the closure ended the transaction with its own SQL")
)

// Transient reports whether err says that the database was away or busy, so
// that the same work may succeed later. A constraint violation is not transient.
//
// It takes the error of [Run] or of a plain pgx call. Run knows where an error
// came from, so a closure's own is not transient even if it is a timeout or an EOF.
func Transient(err error) bool {
	if errors.As(err, new(*pgconn.ConnectError)) || isAny(err, errNoConnection, ErrCommitUnknown, pgconn.ErrConnClosed) {
		return true
	}
	if pgErr, found := errors.AsType[*pgconn.PgError](err); found && isServerTrouble(pgErr) {
		return true
	}
	return looksLikeLostLink(err) && !errors.As(err, new(closureError))
}

// looksLikeLostLink holds for the errors that pgx passes on when a link breaks
// or a wait is given up. Other code can return the same ones.
func looksLikeLostLink(err error) bool {
	if errors.As(err, new(*url.Error)) {
		return false // from net/url or an HTTP client, which pgx is not
	}
	return errors.As(err, new(*net.OpError)) || isAny(err, io.EOF, io.ErrUnexpectedEOF, context.Canceled, context.DeadlineExceeded)
}

// closureError marks an error that looks like a lost link, while the link is fine.
type closureError struct{ error }

func (e closureError) Unwrap() error { return e.error }

// withOrigin returns the error of an attempt, such that Transient judges it by
// what happened to the transaction. Most errors are returned as they are.
func (tx *Tx) withOrigin(ctx context.Context, err error) error {
	ownFault := func(err error) bool { return looksLikeLostLink(err) && !tx.conn.IsClosed() && ctx.Err() == nil }
	switch outage := Transient(tx.failure) && !ownFault(tx.failure); {
	case outage && !Transient(err):
		return fmt.Errorf("%w (after: %w)", err, tx.failure)
	case !outage && ownFault(err):
		return closureError{err}
	default:
		return err
	}
}

func isServerTrouble(err *pgconn.PgError) bool {
	switch {
	case slices.Contains([]string{"FATAL", "PANIC"}, cmp.Or(err.SeverityUnlocalized, err.Severity)):
		return true // the session has ended
	case err.Code == "57014":
		// Cancelled or timed out, unless it is CopyFrom giving up over a bad row.
		return err.Routine != "CopyGetData"
	case err.Code == "0A000":
		// A migration changed a prepared statement's result type. pgx prepares it anew.
		return err.Routine == "RevalidateCachedQuery"
	default:
		return slices.ContainsFunc(transientStates, func(prefix string) bool { return strings.HasPrefix(err.Code, prefix) })
	}
}

var transientStates = []string{
	"080",   // connection exception, but not 08P01, which a wrong argument count raises
	"25006", // read-only transaction: the server is a standby, or set to be read-only
	"25P03", // idle-in-transaction timeout
	"25P04", // transaction timeout
	"26000", // the session has lost a prepared statement
	"40000", // transaction rollback, but not 40002, a broken constraint
	"40001", // serialization failure
	"40003", // statement completion unknown
	"40P01", // deadlock
	"53",    // out of disk, memory or connections
	"55006", // object in use
	"55P03", // lock not available
	"57",    // shutdown
	"58",    // I/O error
	"72000", // snapshot too old
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

func isConflict(err error) bool {
	state := sqlState(err)
	return state == "40001" || state == "40P01"
}

func sqlState(err error) string {
	if pgErr, found := errors.AsType[*pgconn.PgError](err); found {
		return pgErr.Code
	}
	return ""
}
