package cli

import (
	"context"
	"log/slog"

	"github.com/purchased/purchased/internal/service"
)

type serveCommand struct {
	service.Config
	LogLevel slog.Level `env:"PURCHASED_LOG_LEVEL" default:"info" help:"Least severe log line to write: debug, info, warn or error."`
}

func (c *serveCommand) Run(ctx context.Context, env *Env) error {
	log := slog.New(slog.NewJSONHandler(env.Stderr, &slog.HandlerOptions{Level: c.LogLevel}))
	slog.SetDefault(log)
	running, err := service.New(ctx, c.Config, env.Build, log)
	if err != nil {
		return err
	}
	return running.Run(ctx)
}
