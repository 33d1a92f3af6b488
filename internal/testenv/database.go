package testenv

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/devstack"
)

const (
	// adminTimeout bounds creating or removing a database or a virtual host.
	adminTimeout = 2 * time.Minute
	// poolSize lets a test hold rival transactions on any number of cores.
	poolSize = 16
)

var sharedPostgresURL = sync.OnceValues(func() (string, error) {
	if running := os.Getenv(DatabaseURLVar); running != "" {
		return running, nil
	}
	server, err := startShared(devstack.StartPostgres, (*devstack.Postgres).Close)
	if err != nil {
		return "", err
	}
	return server.URL(), nil
})

// DatabaseURL returns a new empty database, which is dropped when the test ends.
func DatabaseURL(t testing.TB) string {
	t.Helper()
	databaseURL, drop, err := newDatabase("")
	return scoped(t, databaseURL, drop, err)
}

// EncodedDatabaseURL is DatabaseURL with another encoding than UTF8.
func EncodedDatabaseURL(t testing.TB, encoding string) string {
	t.Helper()
	databaseURL, drop, err := newDatabase("LOCALE_PROVIDER libc LOCALE 'C' ENCODING " + encoding)
	return scoped(t, databaseURL, drop, err)
}

// LimitedDatabaseURL is DatabaseURL for a new ordinary role, which owns the
// database and may open only so many connections.
func LimitedDatabaseURL(t testing.TB, connections int) string {
	t.Helper()
	serverURL, err := sharedPostgresURL()
	role, password := uniqueName(), rand.Text()
	if err == nil {
		err = administer(serverURL, fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s' CONNECTION LIMIT %d", role, password, connections))
	}
	scoped(t, role, func() error { return administer(serverURL, "DROP ROLE "+role) }, err)
	databaseURL, drop, err := newDatabase("OWNER " + role)
	parsed, _ := url.Parse(scoped(t, databaseURL, drop, err)) // newDatabase has parsed it
	parsed.User = url.UserPassword(role, password)
	return parsed.String()
}

// Pool returns a pool on a new empty database. Both go when the test ends.
func Pool(t testing.TB) *pgxpool.Pool {
	t.Helper()
	pool, drop, err := newPool()
	return scoped(t, pool, drop, err)
}

// MustPool is Pool for examples. It panics on failure.
func MustPool() (pool *pgxpool.Pool, drop func()) { return must(newPool()) }

func newPool() (*pgxpool.Pool, func() error, error) {
	databaseURL, drop, err := newDatabase("")
	if err != nil {
		return nil, nil, err
	}
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		return nil, nil, errors.Join(err, drop())
	}
	config.MaxConns = poolSize
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, nil, errors.Join(err, drop())
	}
	return pool, func() error {
		pool.Close()
		return drop()
	}, nil
}

func newDatabase(options string) (databaseURL string, drop func() error, err error) {
	serverURL, err := sharedPostgresURL()
	if err != nil {
		return "", nil, err
	}
	name := uniqueName()
	if databaseURL, err = withPath(serverURL, name); err != nil {
		return "", nil, err
	}
	drop = func() error { return administer(serverURL, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)") }
	return databaseURL, drop, administer(serverURL, "CREATE DATABASE "+name+" TEMPLATE template0 "+options)
}

func administer(serverURL, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), adminTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, serverURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		return fmt.Errorf("%s: %w", statement, err)
	}
	return nil
}

func uniqueName() string { return "test_" + strings.ToLower(rand.Text()) }

func withPath(serverURL, name string) (string, error) {
	parsed, err := url.Parse(serverURL)
	if err != nil {
		return "", err
	}
	parsed.Path = "/" + name
	return parsed.String(), nil
}
