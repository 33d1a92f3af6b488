// Command peer is the conventional design that purchased is measured against:
// POST /purchase with one transaction per request, on tables like purchased's.
//
// It spares itself what the workloads do not need: metrics, per-user limits,
// the sold count of unlimited items, the all-items counter, and any order
// among a user's effects.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"time"

	"github.com/alecthomas/kong"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/access"
)

type settings struct {
	Design        string `arg:"" enum:"river,river-serializable,watermill,migrate" help:"One of ${enum}."`
	DatabaseURL   string `env:"PURCHASED_DATABASE_URL" required:""`
	AMQPURL       string `env:"PURCHASED_AMQP_URL" name:"amqp-url" required:""`
	Listen        string `env:"PURCHASED_LISTEN" default:"127.0.0.1:8080"`
	ServiceToken  string `env:"PURCHASED_SERVICE_TOKEN" required:""`
	OperatorToken string `env:"PURCHASED_OPERATOR_TOKEN" required:""`

	Pool          int32         `default:"8" help:"Connections for requests."`
	WorkerPool    int32         `default:"8" help:"Connections for effects."`
	Plans         string        `default:"force_generic_plan" help:"PostgreSQL's plan_cache_mode."`
	WorkerCommit  string        `default:"on" enum:"on,off" help:"synchronous_commit of River's workers. Off is safe: a job is completed after its effect."`
	Workers       int           `default:"200" help:"River's workers."`
	FetchCooldown time.Duration `default:"20ms" help:"River's least time between fetches."`
	PollInterval  time.Duration `default:"100ms" help:"How often River or the forwarder looks for work unprompted."`
	Backoff       time.Duration `default:"2ms" help:"First wait after a serialization failure."`
	Forwarders    int           `default:"8" help:"Watermill's forwarders, each with a table and one message in flight."`
	Consumers     int           `default:"4" help:"Watermill's subscribers for each queue."`
}

// An enqueuer adds a sale's effects to the transaction that makes the sale.
type enqueuer func(context.Context, pgx.Tx, sale) error

func main() {
	var s settings
	kong.Parse(&s).FatalIfErrorf(s.serve(context.Background()))
}

//go:embed schema.sql
var schema string

func (s *settings) migrate(ctx context.Context) error {
	conn, err := pgx.Connect(ctx, s.DatabaseURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, schema)
	return err
}

func (s *settings) serve(ctx context.Context) error {
	if s.Design == "migrate" {
		return s.migrate(ctx)
	}
	tokens, err := access.NewTokens([]string{s.ServiceToken}, []string{s.OperatorToken})
	if err != nil {
		return err
	}
	store, start := &shop{isolation: pgx.ReadCommitted, firstBackoff: s.Backoff}, s.startRiver
	switch s.Design {
	case "river-serializable":
		store.isolation = pgx.Serializable
	case "watermill":
		start = s.startWatermill
	}
	if store.pool, err = s.open(ctx, s.Pool, "on"); err != nil {
		return err
	}
	if store.enqueue, err = start(ctx); err != nil {
		return fmt.Errorf("start %s: %w", s.Design, err)
	}
	server := &http.Server{
		Addr: s.Listen, Handler: newHandler(store, tokens),
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
	}
	return server.ListenAndServe()
}

// open gives the peer the planner settings that purchased gives itself.
func (s *settings) open(ctx context.Context, size int32, synchronousCommit string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(s.DatabaseURL)
	if err != nil {
		return nil, err
	}
	config.MaxConns = size
	config.ConnConfig.RuntimeParams = map[string]string{
		"enable_seqscan": "off", "jit": "off", "plan_cache_mode": s.Plans, "synchronous_commit": synchronousCommit,
	}
	return pgxpool.NewWithConfig(ctx, config)
}
