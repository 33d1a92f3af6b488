package cli

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/internal/service"
	"github.com/purchased/purchased/migrations"
)

type serveCommand struct {
	service.Config
	LogLevel slog.Level `env:"PURCHASED_LOG_LEVEL" default:"info" help:"Least severe log line to write: debug, info, warn or error."`
}

func (c *serveCommand) Run(ctx context.Context, env *Env) error {
	log := slog.New(slog.NewJSONHandler(env.Stderr, &slog.HandlerOptions{Level: c.LogLevel}))
	running, err := service.New(ctx, c.Config, env.Build, log)
	if err != nil {
		return err
	}
	return running.Run(ctx)
}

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
