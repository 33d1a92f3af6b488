package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// startRiver runs one job for each purchase, which writes mail and counter in
// one statement. River completes jobs in batches of its own.
func (s *settings) startRiver(ctx context.Context) (enqueuer, error) {
	// River has its own pool, so that a fetch never queues behind the workers.
	const riverConnections = 4
	own, err := s.open(ctx, riverConnections, "on")
	if err != nil {
		return nil, err
	}
	effects, err := s.open(ctx, s.WorkerPool, s.WorkerCommit)
	if err != nil {
		return nil, err
	}
	driver := riverpgxv5.New(own)
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: logger})
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[sale]) error {
		statement, arguments := job.Args.mailAndCount()
		_, err := effects.Exec(ctx, statement, arguments...)
		return err
	}))
	client, err := river.NewClient(driver, &river.Config{
		Queues:  map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: s.Workers}},
		Workers: workers, Logger: logger, FetchCooldown: s.FetchCooldown, FetchPollInterval: max(s.PollInterval, s.FetchCooldown),
	})
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, tx pgx.Tx, sold sale) error {
		_, err := client.InsertTx(ctx, tx, sold, nil)
		return err
	}, client.Start(ctx)
}
