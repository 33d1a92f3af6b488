package outbox

import (
	"context"
	"embed"
	"io/fs"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/migrate"
	"github.com/purchased/purchased/txretry"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Migrate installs or upgrades the outbox's tables. Their names all begin with
// outbox_, and their version is kept apart from the application's. Several
// processes may call it at once.
func Migrate(ctx context.Context, pool *pgxpool.Pool) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	return migrate.Up(ctx, pool, files, "outbox_schema_version")
}

// The outbox's tables swing between empty and huge faster than statistics
// follow, so its statements are held to index scans. The timeout frees the rows
// of a process that froze inside a transaction.
const steadyPlansSQL = `
SELECT set_config('enable_seqscan', 'off', true),
       set_config('enable_bitmapscan', 'off', true),
       set_config('jit', 'off', true),
       set_config('plan_cache_mode', 'force_generic_plan', true),
       set_config('idle_in_transaction_session_timeout', '5s', true)`

// readCommitted is pinned, whatever the server's default: the outbox's own
// statements rely on row locks and on a new snapshot for each statement.
var readCommitted = txretry.WithIsolation(pgx.ReadCommitted)
