package migrate

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

// A migrator is goose's session locker. That gives it the connection of each try,
// on which it sets the lock timeout and, as goose has none that spans files, runs the transaction.
type migrator struct {
	turns        lock.SessionLocker
	db           *sql.DB
	files        fs.FS
	versionTable string
	wait         time.Duration
	step         step

	// metVacuum lengthens the next try's lock timeout.
	metVacuum bool
}

func (m *migrator) newProvider() (_ *goose.Provider, err error) {
	// It polls. A session that waited for the lock would hold a snapshot, and
	// CREATE INDEX CONCURRENTLY would wait for that.
	const probeSeconds = 1
	if m.turns, err = lock.NewPostgresSessionLocker(lock.WithLockTimeout(probeSeconds, uint64(maxWait.Seconds()))); err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectPostgres, m.db, m.files, goose.WithTableName(m.versionTable),
		goose.WithSessionLocker(m), goose.WithIsolateDDL(true), goose.WithDisableGlobalRegistry(true))
}

func (m *migrator) SessionLock(ctx context.Context, conn *sql.Conn) error {
	if err := m.turns.SessionLock(ctx, conn); err != nil {
		return fmt.Errorf("wait for another process's migration: %w", err)
	}
	begin, timeout := "BEGIN; ", shortLockTimeout
	switch {
	case !m.step.inTransaction:
		begin, timeout = "", m.wait
	case m.metVacuum:
		timeout, m.metVacuum = vacuumLockTimeout, false
	}
	_, err := conn.ExecContext(ctx, fmt.Sprintf("%sSET lock_timeout = %d", begin, timeout.Milliseconds()))
	return err
}

func (m *migrator) SessionUnlock(ctx context.Context, conn *sql.Conn) error {
	if m.step.inTransaction {
		// goose does not say how the files ended, but it records the last one only if all ran.
		var recorded int64
		end := "ROLLBACK"
		if conn.QueryRowContext(ctx, "SELECT max(version_id) FROM "+m.versionTable).Scan(&recorded) == nil && recorded == m.step.last.Version {
			end = "COMMIT"
		}
		if _, err := conn.ExecContext(ctx, end); err != nil {
			return err
		}
	}
	return m.turns.SessionUnlock(ctx, conn)
}

// An autovacuum worker is the one session without a role. Of another role's
// sessions we see the name, but not the age; those come first.
const lockHoldersSQL = `
SELECT coalesce(bool_or(usesysid IS NULL), false),
       coalesce(array_to_string((array_agg(format('pid %s (%s)', pid, concat_ws(', ',
           coalesce(usename, 'autovacuum'), nullif(application_name, ''), 'open for ' || date_trunc('second', now() - xact_start)))
           ORDER BY xact_start NULLS FIRST))[1:3], ', '), 'none any more')
FROM pg_stat_activity
WHERE datname = current_database() AND pid <> pg_backend_pid()
  AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'relation' AND granted)`

// explainWait returns an error that names the likely holders of the lock.
func (m *migrator) explainWait(ctx context.Context) error {
	var holders string
	if err := m.db.QueryRowContext(ctx, lockHoldersSQL).Scan(&m.metVacuum, &holders); err != nil {
		return fmt.Errorf("its tables are in use, and the sessions cannot be listed: %w", err)
	}
	return fmt.Errorf("its tables are in use; the oldest transactions with locks are: %s", holders)
}
