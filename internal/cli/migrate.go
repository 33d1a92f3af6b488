package cli

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/migrations"
)

// direct is embedded by commands that go to the database, not to a service.
type direct struct {
	DatabaseURL string `env:"PURCHASED_DATABASE_URL" required:"" help:"PostgreSQL URL."`
}

func (d direct) open(ctx context.Context) (*pgxpool.Pool, error) {
	const connections = 4
	return database.Open(ctx, d.DatabaseURL, connections)
}

type migrateCommand struct{ direct }

func (c *migrateCommand) Run(ctx context.Context, env *Env) error {
	pool, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer pool.Close()
	if err := migrations.Apply(ctx, pool); err != nil {
		return err
	}
	fmt.Fprintln(env.Stdout, "The schema is up to date.")
	return nil
}
