package database

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A live client needs milliseconds between two packets of one batch. Ending the
// session of one that was merely slow costs a rollback and a retry.
const stuckAfter = 3 * time.Second

// Sessions of our role in our database that wait for their client in the middle
// of a statement or batch. Older releases give no application name. Sessions
// that are idle in a transaction are left to their own timeout.
const waitingSQL = `
FROM pg_stat_activity AS session
WHERE datname = current_database() AND usename = session_user AND backend_type = 'client backend'
  AND application_name IN ('', 'purchased', current_setting('application_name'))
  AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite') AND xact_start IS NOT NULL`

// The locks tell our work from another program's. A slow reader of a large
// result, such as an audit, holds up nobody, and a COPY may be fed slowly.
const endSQL = `
SELECT pg_terminate_backend(pid) ` + waitingSQL + ` AND pid = $1 AND state_change = $2 AND query !~* '^\s*copy\M'
  AND EXISTS (
    SELECT FROM pg_locks LEFT JOIN pg_class ON pg_class.oid = relation
    WHERE pg_locks.pid = session.pid
      AND (locktype = 'advisory' OR relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema()))
      AND (session.wait_event = 'ClientRead' OR mode <> 'AccessShareLock'))`

// A Watchdog ends the sessions of instances that went silent in mid-batch. Such
// a session is active and keeps its locks. No timeout of PostgreSQL 15 covers
// it, and TCP keepalives are answered by any proxy on the way.
type Watchdog struct {
	Pool *pgxpool.Pool
	// By our clock: the server's says when a statement began, not its wait.
	firstSeen map[clientWait]time.Time
}

type clientWait struct {
	PID       int32
	Statement time.Time
}

// Look ends the sessions that every look of the last 3 s found waiting at the
// same statement, and returns their process ids. Call it about once a second.
func (w *Watchdog) Look(ctx context.Context) (ended []int32, err error) {
	rows, _ := w.Pool.Query(ctx, `SELECT pid, state_change `+waitingSQL)
	waits, err := pgx.CollectRows(rows, pgx.RowToStructByPos[clientWait])
	if err != nil {
		return nil, err
	}
	before := w.firstSeen
	w.firstSeen = make(map[clientWait]time.Time, len(waits))
	for _, wait := range waits {
		since, seen := before[wait]
		if !seen {
			since = time.Now()
		}
		w.firstSeen[wait] = since
	}
	for wait, since := range w.firstSeen {
		if time.Since(since) < stuckAfter {
			continue
		}
		tag, err := w.Pool.Exec(ctx, endSQL, wait.PID, wait.Statement)
		if err != nil {
			return ended, err
		}
		if tag.RowsAffected() > 0 {
			ended = append(ended, wait.PID)
		}
	}
	return ended, nil
}
