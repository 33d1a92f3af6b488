// Package testenv gives tests real PostgreSQL and RabbitMQ servers: a database
// or virtual host each, servers of their own to kill, and a proxy that breaks
// links.
//
// A package that uses it calls Main from its TestMain. Each server is started
// on first use, once per test process, unless the variables below name one
// that already runs.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/purchased/purchased/internal/devstack"
)

// Variables that name running servers. All three URLs carry an administrator's
// credentials, and the two for RabbitMQ go together.
const (
	DatabaseURLVar   = "PURCHASED_TEST_DATABASE_URL"
	AMQPURLVar       = "PURCHASED_TEST_AMQP_URL"
	ManagementURLVar = "PURCHASED_TEST_MANAGEMENT_URL"
)

// started holds a function for each server that Main has to discard.
var started struct {
	sync.Mutex
	discard []func() error
}

// Main runs the tests, removes the servers that they shared, and exits.
func Main(m *testing.M) {
	code := m.Run()
	started.Lock()
	for _, discard := range started.discard {
		if err := discard(); err != nil {
			fmt.Fprintln(os.Stderr, "testenv:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// Config returns the settings of test servers, with a new temporary directory
// that the caller removes.
func Config() (devstack.Config, error) {
	dir, err := os.MkdirTemp("", "purchased-test-")
	return devstack.Config{
		Dir:        dir,
		Management: true,
		PostgresSettings: map[string]string{
			"shared_buffers": "128MB",
			"max_wal_size":   "1GB",
			// Parallel tests of several packages each hold a pool or two.
			"max_connections": "500",
		},
	}, err
}

// Dir returns a directory for a test's own servers. Under root, t.TempDir will
// not do, as PostgreSQL's user cannot reach it.
func Dir(t testing.TB) string {
	t.Helper()
	return ownConfig(t).Dir
}

// OwnStack starts servers that the test may stop and kill. It costs several
// seconds; a Proxy is cheaper where a broken link is enough.
func OwnStack(t testing.TB) *devstack.Stack {
	t.Helper()
	return own(t, devstack.Start, func(s *devstack.Stack) error {
		return errors.Join(s.RabbitMQ.Kill(), s.Close())
	})
}

// OwnPostgres is OwnStack for PostgreSQL alone.
func OwnPostgres(t testing.TB) *devstack.Postgres {
	t.Helper()
	return own(t, devstack.StartPostgres, (*devstack.Postgres).Close)
}

// discardRabbitMQ skips the slow clean shutdown, as the data is not wanted.
func discardRabbitMQ(r *devstack.RabbitMQ) error { return errors.Join(r.Kill(), r.Close()) }

type starter[S any] func(context.Context, devstack.Config) (S, error)

func ownConfig(t testing.TB) devstack.Config {
	t.Helper()
	cfg, err := Config()
	return scoped(t, cfg, func() error { return os.RemoveAll(cfg.Dir) }, err)
}

func own[S any](t testing.TB, start starter[S], discard func(S) error) S {
	t.Helper()
	servers, err := start(t.Context(), ownConfig(t))
	return scoped(t, servers, func() error { return discard(servers) }, err)
}

// startShared starts a server that lives until Main ends.
func startShared[S any](start starter[S], discard func(S) error) (server S, err error) {
	cfg, err := Config()
	if err != nil {
		return server, err
	}
	if server, err = start(context.Background(), cfg); err != nil {
		return server, errors.Join(err, os.RemoveAll(cfg.Dir))
	}
	started.Lock()
	defer started.Unlock()
	started.discard = append(started.discard, func() error {
		return errors.Join(discard(server), os.RemoveAll(cfg.Dir))
	})
	return server, nil
}

// scoped fails the test on err, and otherwise ties remove to the test's end.
func scoped[T any](t testing.TB, value T, remove func() error, err error) T {
	t.Helper()
	if err != nil {
		t.Fatal("testenv:", err)
	}
	t.Cleanup(func() {
		if err := remove(); err != nil {
			t.Error("testenv:", err)
		}
	})
	return value
}

// must is scoped for examples, which have no test to fail.
func must[T any](value T, remove func() error, err error) (T, func()) {
	if err != nil {
		panic(err)
	}
	return value, func() {
		if err := remove(); err != nil {
			panic(err)
		}
	}
}
