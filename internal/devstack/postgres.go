package devstack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// accountName is the administrator of both servers.
const accountName = "purchased"

// Postgres is a private PostgreSQL server.
type Postgres struct {
	server

	dir      *serverDir
	bin      string
	user     *syscall.Credential
	port     int
	password string
}

// StartPostgres starts PostgreSQL alone. See Start.
func StartPostgres(ctx context.Context, cfg Config) (*Postgres, error) {
	bin, err := postgresInstallation.find()
	if err != nil {
		return nil, err
	}
	dir, err := claimDir(cfg.Dir, postgresDirName)
	if err != nil {
		return nil, err
	}
	p := &Postgres{dir: dir, bin: bin}
	if err := p.launch(ctx, cfg); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// URL connects as a superuser to the database named postgres.
func (p *Postgres) URL() string {
	return (&url.URL{
		Scheme: "postgres", User: url.UserPassword(accountName, p.password),
		Host: address(p.port), Path: "/postgres", RawQuery: "sslmode=disable",
	}).String()
}

// DataDir is the server's data directory.
func (p *Postgres) DataDir() string { return p.dir.path("cluster/data") }

// Promote turns a standby into a primary and waits until it takes writes.
func (p *Postgres) Promote(ctx context.Context) error {
	return p.command("pg_ctl", "promote", "--wait", "--pgdata", p.DataDir()).run(ctx)
}

// Close stops the server and frees its directory. The data stays.
func (p *Postgres) Close() error {
	defer p.dir.release()
	return p.Stop()
}

func (p *Postgres) launch(ctx context.Context, cfg Config) (err error) {
	if p.user, err = postgresUser(p.DataDir()); err != nil {
		return err
	}
	if err := admit(ctx, p.user, p.dir, p.bin); err != nil {
		return err
	}
	if cfg.StandbyOf != nil {
		if err := p.dir.write("password", cfg.StandbyOf.password); err != nil {
			return err
		}
	}
	if p.password, err = p.dir.secret("password"); err != nil {
		return err
	}
	if !exists(p.DataDir()) {
		cfg.report("Creating a PostgreSQL database in %s", p.dir.root)
		if err := p.create(ctx, cfg.StandbyOf); err != nil {
			return err
		}
	}
	if err := choosePorts(ctx, &p.port); err != nil {
		return err
	}
	p.program = p.command("postgres", p.arguments(cfg.PostgresSettings)...)
	p.stopSignal = syscall.SIGINT // "fast" shutdown, which does not wait for clients
	p.ready = p.ping
	// After a crash or a reboot the recorded pid may be another process's, and
	// PostgreSQL would take that for a running server. Our lock knows better.
	p.tidy = func() error { return os.RemoveAll(filepath.Join(p.DataDir(), "postmaster.pid")) }
	cfg.report("Starting PostgreSQL on %s", address(p.port))
	return p.Start(ctx)
}

// create fills the data directory under another name first, so that an
// interrupted run leaves nothing that looks like a database.
func (p *Postgres) create(ctx context.Context, primary *Postgres) error {
	cluster := filepath.Dir(p.DataDir())
	if err := os.MkdirAll(cluster, 0o700); err != nil {
		return err
	}
	if err := handOver(p.user, cluster, p.dir.path("password")); err != nil {
		return err
	}
	draft := filepath.Join(cluster, "draft")
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	fill := p.command("initdb", "--pgdata", draft, "--username", accountName, "--pwfile", p.dir.path("password"),
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C")
	if primary != nil {
		fill = p.command("pg_basebackup", "--pgdata", draft, "--write-recovery-conf", "--checkpoint", "fast",
			"--host", loopback, "--port", strconv.Itoa(primary.port), "--username", accountName)
		fill.env = append(fill.env, "PGPASSWORD="+primary.password)
	}
	if err := fill.run(ctx); err != nil {
		return err
	}
	return os.Rename(draft, p.DataDir())
}

func (p *Postgres) arguments(overrides map[string]string) []string {
	settings := map[string]string{
		"listen_addresses":        loopback,
		"port":                    strconv.Itoa(p.port),
		"unix_socket_directories": "",
		"shared_buffers":          "1GB",
		"max_wal_size":            "8GB",
	}
	maps.Copy(settings, overrides)
	args := []string{"-D", p.DataDir()}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		args = append(args, "-c", fmt.Sprintf("%s=%s", name, settings[name]))
	}
	return args
}

func (p *Postgres) command(name string, args ...string) program {
	return program{
		name: name, dir: p.dir, user: p.user,
		argv: append([]string{filepath.Join(p.bin, name)}, args...),
		// The caller's PG* variables are meant for some other server.
		env:         []string{"PATH=" + p.bin + ":/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"},
		abortSignal: syscall.SIGQUIT, // "immediate" shutdown, which also frees shared memory
	}
}

func (p *Postgres) ping(ctx context.Context) error {
	conn, err := pgconn.Connect(ctx, p.URL())
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}
