package txretry

import (
	"context"
	"errors"
	"io"
	"net"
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

	errNoConnection   = errors.New("txretry: no connection")
	errBusy           = errors.New("txretry: statement sent from a callback, or while rows are open")
	errEndedByClosure = errors.New("txretry: the closure ended the transaction with its own SQL")
)

// truncatedInputError marks an EOF that did not come from the connection. A decoder
// reports a cut-off document with the same errors as pgx does a cut-off link.
type truncatedInputError struct{ error }

func (e truncatedInputError) Unwrap() error { return e.error }

func isEOF(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// Transient reports whether err says that the database was away or busy, so
// that the same work may succeed later. A constraint violation or a closure's
// own error is not transient.
func Transient(err error) bool {
	var (
		netErr     net.Error
		connectErr *pgconn.ConnectError
	)
	if errors.As(err, new(truncatedInputError)) {
		return false
	}
	if isEOF(err) || errors.As(err, &netErr) || errors.As(err, &connectErr) {
		return true
	}
	for _, cause := range []error{
		errNoConnection, ErrCommitUnknown, context.Canceled, context.DeadlineExceeded,
		pgconn.ErrConnClosed,
	} {
		if errors.Is(err, cause) {
			return true
		}
	}
	state := sqlState(err)
	for _, prefix := range transientStates {
		if strings.HasPrefix(state, prefix) {
			return true
		}
	}
	return false
}

var transientStates = []string{
	"08",    // connection exception
	"25006", // read-only transaction: the server is a standby
	"25P03", // idle-in-transaction timeout
	"40",    // transaction rollback
	"53",    // out of disk, memory or connections
	"55P03", // lock not available
	"57",    // shutdown, or a cancelled statement
	"58",    // I/O error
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
