// Package devstack runs private PostgreSQL and RabbitMQ servers for
// development, tests and benchmarks, on Linux and macOS.
//
// The servers listen on free loopback ports, take generated passwords and keep
// their data in a directory between runs. They live in process groups of their
// own, so Ctrl-C reaches only the caller, which can drain before it calls
// Close. If the caller dies instead, the servers are ended too.
package devstack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Config says where and how the servers run. Only Dir is required.
type Config struct {
	// Dir holds data, passwords and logs, and is created if missing. Under
	// root, PostgreSQL runs as another user, who must be able to reach it.
	Dir string
	// Progress receives a line for each slow step.
	Progress io.Writer

	// PostgresSettings are postgresql.conf settings. They replace the defaults.
	PostgresSettings map[string]string
	// StandbyOf makes a new PostgreSQL a streaming standby of a running one.
	StandbyOf *Postgres

	// RabbitMQSettings are rabbitmq.conf settings. They replace the defaults.
	RabbitMQSettings map[string]string
	// Management turns on RabbitMQ's HTTP API, without its metrics.
	Management bool
	// PeerOf gives RabbitMQ the cookie, port mapper and password of a running
	// node, so that it can join that node's cluster. Close that node last.
	PeerOf *RabbitMQ
	// NodeName tells peers apart. It must stay the same for a given Dir.
	NodeName string
}

// progressMu serialises the lines of servers that start side by side.
var progressMu sync.Mutex

func (c Config) report(format string, args ...any) {
	if c.Progress == nil {
		return
	}
	progressMu.Lock()
	defer progressMu.Unlock()
	_, _ = fmt.Fprintf(c.Progress, format+"\n", args...)
}

// Stack is a PostgreSQL and a RabbitMQ server that share a directory.
type Stack struct {
	Postgres *Postgres
	RabbitMQ *RabbitMQ
}

// Start starts both servers and returns when they accept connections. The
// context bounds the start only: the servers run until Close.
func Start(ctx context.Context, cfg Config) (*Stack, error) {
	var stack Stack
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		stack.Postgres, err = StartPostgres(ctx, cfg)
		return err
	})
	group.Go(func() (err error) {
		stack.RabbitMQ, err = StartRabbitMQ(ctx, cfg)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, errors.Join(err, stack.Close())
	}
	return &stack, nil
}

// Close stops both servers and frees the directory. The data stays.
func (s *Stack) Close() error {
	var group errgroup.Group
	if s.Postgres != nil {
		group.Go(s.Postgres.Close)
	}
	if s.RabbitMQ != nil {
		group.Go(s.RabbitMQ.Close)
	}
	return group.Wait()
}
