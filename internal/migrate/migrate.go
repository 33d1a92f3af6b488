// Package migrate applies forward-only SQL files to a database.
package migrate

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

// Up applies the files that versionTable does not list yet. Concurrent callers
// take turns. It refuses a database that a newer program has migrated.
func Up(ctx context.Context, pool *pgxpool.Pool, files fs.FS, versionTable string) error {
	// A connection of its own, so that the lock does not depend on the pool's size.
	db := stdlib.OpenDB(*pool.Config().ConnConfig)
	defer func() { _ = db.Close() }()

	const probeSeconds, probes = 1, 600
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(probeSeconds, probes))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files,
		goose.WithTableName(versionTable), goose.WithSessionLocker(locker), goose.WithDisableGlobalRegistry(true))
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
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate %s: %w", versionTable, err)
	}
	return nil
}
