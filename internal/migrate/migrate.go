// Package migrate applies forward-only SQL files to a database that is in use.
//
// Files that follow each other run in one transaction, which is tried again
// while it cannot get its locks at once. So a file may shut out an older program:
// that happens only when the newer one can start.
//
// A file marked "+goose NO TRANSACTION" is for statements that block no writes,
// such as CREATE INDEX CONCURRENTLY. It waits for its locks, and has to be safe
// to run again after a crash.
package migrate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

const (
	// Every write queues behind a migration that waits for a lock, so it waits briefly.
	shortLockTimeout = 100 * time.Millisecond
	// PostgreSQL cancels an autovacuum once a lock has waited deadlock_timeout, 1 s by default.
	vacuumLockTimeout = 1500 * time.Millisecond
	// Pauses grow to this, so a long dump costs writers a few percent of the time.
	longestPause = 3 * time.Second
	// How long a migration tries for its locks, and waits for another process's migration.
	maxWait = 10 * time.Minute
)

const (
	lockNotAvailable      = "55P03"
	deadlockDetected      = "40P01"
	insufficientPrivilege = "42501"
)

// Timeouts that suit requests would end an index build. The idle timeout frees
// the locks of a process that froze. PostgreSQL 15 and 16 have no transaction_timeout.
const sessionSQL = `
SELECT set_config(name, value, false) FROM pg_settings JOIN (VALUES
    ('statement_timeout', '0'), ('transaction_timeout', '0'), ('idle_in_transaction_session_timeout', '10s'),
    ('default_transaction_isolation', 'read committed')) AS wanted (name, value) USING (name)`

// Up applies the files that versionTable does not list yet. Concurrent callers
// take turns. It refuses a database that a newer program has migrated. It logs
// waits to the default logger.
func Up(ctx context.Context, pool *pgxpool.Pool, files fs.FS, versionTable string) error {
	err := upWithin(ctx, pool, files, versionTable, maxWait)
	if sqlState(err) == insufficientPrivilege {
		return fmt.Errorf("%w: the role needs USAGE and CREATE on its schema, and must own the tables that are there", err)
	}
	return err
}

func upWithin(ctx context.Context, pool *pgxpool.Pool, files fs.FS, versionTable string, wait time.Duration) error {
	// A connection of its own, so that the lock does not depend on the pool's size.
	db := stdlib.OpenDB(*pool.Config().ConnConfig, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSQL)
		return err
	}))
	defer func() { _ = db.Close() }()

	// This provider creates the version table, in a transaction of goose's own.
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files, goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read %s: %w", versionTable, err)
	}
	if stored > known {
		return fmt.Errorf("the database schema is newer than this program (%s is at %d, the program knows %d): run a newer release",
			versionTable, stored, known)
	}
	steps, err := plan(files, provider.ListSources(), stored)
	if err != nil {
		return err
	}
	for _, step := range steps {
		m := &migrator{db: db, files: files, versionTable: versionTable, wait: wait, step: step}
		if err := m.apply(ctx); err != nil {
			return fmt.Errorf("migrate %s up to %s: %w", versionTable, step.last.Path, err)
		}
	}
	return nil
}

// A step is a run of files in one transaction, or a run of files outside any.
type step struct {
	last          *goose.Source
	inTransaction bool
}

func plan(files fs.FS, sources []*goose.Source, stored int64) (steps []step, _ error) {
	for _, source := range sources {
		if source.Version <= stored {
			continue
		}
		text, err := fs.ReadFile(files, source.Path)
		if err != nil {
			return nil, err
		}
		next := step{last: source, inTransaction: !bytes.Contains(text, []byte("+goose NO TRANSACTION"))}
		if len(steps) > 0 && steps[len(steps)-1].inTransaction == next.inTransaction {
			steps = steps[:len(steps)-1]
		}
		steps = append(steps, next)
	}
	return steps, nil
}

func (m *migrator) apply(ctx context.Context) error {
	provider, err := m.newProvider()
	if err != nil {
		return err
	}
	try := func() error {
		_, err := provider.UpTo(ctx, m.step.last.Version)
		switch state := sqlState(err); {
		case err == nil:
			return nil
		case state == lockNotAvailable || state == deadlockDetected:
			return m.explainWait(ctx)
		default:
			return backoff.Permanent(err)
		}
	}
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(shortLockTimeout),
		backoff.WithMaxInterval(longestPause), backoff.WithMaxElapsedTime(m.wait))
	return backoff.RetryNotify(try, backoff.WithContext(pauses, ctx), func(err error, _ time.Duration) {
		slog.WarnContext(ctx, "a migration waits for its locks, and holds none meanwhile", "code", "MIGRATION_WAITING", "up_to", m.step.last.Path, "error", err)
	})
}

func sqlState(err error) string {
	if refusal, is := errors.AsType[*pgconn.PgError](err); is {
		return refusal.Code
	}
	return ""
}
