// Package migrate applies forward-only SQL files to a database that is in use.
//
// A file runs in one transaction, and is tried again while it cannot get its
// locks at once. A file marked "+goose NO TRANSACTION" is for statements that
// block no writes, such as CREATE INDEX CONCURRENTLY. It waits as long as it
// must, and has to be safe to run again after a crash.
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

	m := &migrator{db: db, files: files, wait: wait}
	provider, err := m.newProvider(versionTable)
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
	for _, source := range provider.ListSources() {
		if source.Version <= stored {
			continue
		}
		if err := m.apply(ctx, provider, source); err != nil {
			return fmt.Errorf("migrate %s with %s: %w", versionTable, source.Path, err)
		}
	}
	return nil
}

func (m *migrator) apply(ctx context.Context, provider *goose.Provider, source *goose.Source) error {
	text, err := fs.ReadFile(m.files, source.Path)
	if err != nil {
		return err
	}
	m.lockTimeout = shortLockTimeout
	if bytes.Contains(text, []byte("+goose NO TRANSACTION")) {
		m.lockTimeout = m.wait
	}
	try := func() error {
		_, err := provider.ApplyVersion(ctx, source.Version, true)
		switch state := sqlState(err); {
		case err == nil || errors.Is(err, goose.ErrAlreadyApplied):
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
		slog.WarnContext(ctx, "a migration waits for its locks, and holds none meanwhile", "code", "MIGRATION_WAITING", "file", source.Path, "error", err)
	})
}

func sqlState(err error) string {
	if refusal, is := errors.AsType[*pgconn.PgError](err); is {
		return refusal.Code
	}
	return ""
}
