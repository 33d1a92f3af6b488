// Package migrations holds the service's schema as forward-only SQL.
package migrations

import (
	"context"
	"embed"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/migrate"
	"github.com/purchased/purchased/outbox"
)

//go:embed *.sql
var files embed.FS

// Apply brings the database up to date, the outbox's tables included. Several
// processes may call it at once. It refuses a schema newer than the program.
func Apply(ctx context.Context, pool *pgxpool.Pool) error {
	// The outbox goes first, as the service's steps refer to its tables.
	if err := outbox.Migrate(ctx, pool); err != nil {
		return err
	}
	return migrate.Up(ctx, pool, files, "schema_version")
}
