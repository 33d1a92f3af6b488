// Package service assembles the parts into one running process.
package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/internal/httpapi"
	"github.com/purchased/purchased/internal/ops"
	"github.com/purchased/purchased/internal/status"
	"github.com/purchased/purchased/internal/telemetry"
	"github.com/purchased/purchased/migrations"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

const (
	// Orchestrators kill after 30 s. Whatever is cut off here is safe to cut
	// off: clients resend, and leases expire.
	shutdownTimeout = 25 * time.Second
	// Long enough for any accepted purchase; an upload or export is cut off.
	drainTimeout = 15 * time.Second
)

// Build is what the program knows of itself.
type Build struct {
	Version string
	OpenAPI []byte
	// Manual holds the directory docs.
	Manual fs.FS
}

// A Service is a process's share of the work, ready to run.
type Service struct {
	config   Config
	build    Build
	log      *slog.Logger
	listener net.Listener
	server   *httpapi.Server

	writes     *pgxpool.Pool // for players' operations
	pool       *pgxpool.Pool // for all else
	office     *ops.Office
	backlog    *telemetry.BacklogSampler
	observers  *observers
	status     *status.Monitor
	shop       *purchase.Shop
	dispatcher *outbox.Dispatcher // nil without that role
	workers    []func(context.Context)
}

// New checks the configuration, migrates the database and starts listening. It
// does not need the broker. Call Run next.
func New(ctx context.Context, config Config, build Build, log *slog.Logger) (_ *Service, err error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	writes := config.writeConnections()
	pools, err := database.OpenPools(ctx, config.DatabaseURL, writes, config.DatabaseConnections-writes)
	if err != nil {
		return nil, err
	}
	s := &Service{config: config, build: build, log: log, writes: pools.Writes, pool: pools.Shared}
	if err := s.assemble(ctx); err != nil {
		pools.Close()
		return nil, err
	}
	return s, nil
}

func (s *Service) assemble(ctx context.Context) (err error) {
	tokens, err := access.NewTokens(s.config.ServiceTokens, s.config.OperatorTokens)
	if err != nil {
		return err
	}
	s.backlog = telemetry.NewBacklogSampler(s.pool)
	if s.observers, err = s.newObservers(ctx); err != nil {
		return err
	}
	s.shop = purchase.NewShop(s.writes, s.pool, purchase.Config{Writers: s.config.Writers, MaxWaiting: s.config.MaxWaiting, Observe: s.attempted})
	s.office = &ops.Office{Pool: s.pool, Shop: s.shop, Campaigns: campaign.NewStore(s.pool), Directory: access.NewDirectory(s.pool, tokens)}
	if err := s.addPipeline(); err != nil {
		return err
	}
	s.addUpkeep()
	s.addCampaigns()
	if err := migrations.Apply(ctx, s.pool); err != nil {
		return fmt.Errorf("prepare the database: %w", err)
	}
	routes := httpapi.New(httpapi.Config{
		Pool: s.pool, Writes: s.writes, Shop: s.shop, Office: s.office, Telemetry: s.observers.telemetry, Logger: s.log,
		Status: s.status, OpenAPI: s.build.OpenAPI, Console: s.newConsole(), ProbesOnly: !s.config.runs(RoleAPI),
	})
	s.server = httpapi.NewServer(s.observers.traceRequests(routes), s.config.MaxConnections, s.log)
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", s.config.Listen); err != nil {
		return fmt.Errorf("%w; PURCHASED_LISTEN names another address", err)
	}
	return nil
}

// Address is where the service listens.
func (s *Service) Address() string { return s.listener.Addr().String() }

// Shop is the service's shop.
func (s *Service) Shop() *purchase.Shop { return s.shop }

// Run serves until ctx ends, then finishes the requests that it has accepted.
func (s *Service) Run(ctx context.Context) (err error) {
	if os.Getenv("GOGC") == "" {
		keepHeapFloor(ctx)
	}
	// Workers outlive ctx, to carry the effects of the last requests.
	workCtx, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWork()
	var workers sync.WaitGroup
	for _, work := range s.workers {
		workers.Go(func() { work(workCtx) })
	}
	served := make(chan error, 1)
	go func() { served <- s.server.Serve(s.listener) }()
	s.log.InfoContext(ctx, "listening", "address", s.Address(), "roles", s.config.Roles, "version", s.build.Version)

	select {
	case <-ctx.Done():
	case err = <-served:
	}
	s.log.InfoContext(ctx, "shutting down")
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		drainCtx, cancel := context.WithTimeout(workCtx, drainTimeout)
		defer cancel()
		if errors.Is(s.server.Shutdown(drainCtx), context.DeadlineExceeded) {
			_ = s.server.Close()
		}
		stopWork()
		workers.Wait()
		s.observers.close(context.WithoutCancel(ctx))
		s.writes.Close()
		s.pool.Close()
	}()
	select {
	case <-stopped:
	case <-time.After(shutdownTimeout):
		s.log.WarnContext(ctx, "exiting with work unfinished; another process will take it up")
	}
	return err
}
