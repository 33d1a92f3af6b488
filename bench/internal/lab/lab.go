// Package lab holds what every benchmark needs: servers, fresh databases,
// running programs, and what they use of the machine.
package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5/pgxpool"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/purchased/purchased/internal/devstack"
	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/notifier"
)

var ownQueues = []string{"purchased." + notifier.MailConsumer, "purchased." + metrics.SalesConsumer}

// Options are the flags that every benchmark shares.
type Options struct {
	Binary   string            `default:"bin/purchased" type:"path" help:"The build of purchased to measure."`
	Env      []string          `sep:"none" placeholder:"NAME=VALUE" help:"A variable for the measured programs; repeatable."`
	Postgres map[string]string `placeholder:"NAME=VALUE" help:"A PostgreSQL setting; repeatable."`
	Keep     bool              `help:"Afterwards, keep the servers and the last database until Ctrl-C."`
	Attach   string            `type:"existingfile" placeholder:"FILE" help:"Use the servers of a run with --keep, or of 'bench servers', which print this file's name."`
}

type servers struct {
	PostgresURL, AMQPURL     string
	PostgresPID, RabbitMQPID int
}

// A Lab is a pair of servers, with one measured database at a time.
type Lab struct {
	Options
	servers
	// Dir is for logs and other scratch files.
	Dir                         string
	ServiceToken, OperatorToken string

	admin     *pgxpool.Pool
	broker    *amqp.Connection
	templates map[string]bool
}

// With runs measure in a lab, and then removes the lab.
func With(ctx context.Context, options Options, measure func(*Lab) error) (err error) {
	l := &Lab{Options: options, ServiceToken: rand.Text(), OperatorToken: rand.Text(), templates: map[string]bool{}}
	if l.Dir, err = os.MkdirTemp("", "purchased-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(l.Dir)
	stop, err := l.findServers(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	if l.admin, err = pgxpool.New(ctx, l.PostgresURL); err != nil {
		return err
	}
	defer l.admin.Close()
	if l.broker, err = amqp.Dial(l.AMQPURL); err != nil {
		return err
	}
	defer l.broker.Close()
	if err = measure(l); l.Keep {
		return errors.Join(err, l.linger(ctx, err))
	}
	return err
}

func (l *Lab) findServers(ctx context.Context) (stop func() error, err error) {
	if l.Attach != "" {
		text, err := os.ReadFile(l.Attach)
		return func() error { return nil }, errors.Join(err, json.Unmarshal(text, &l.servers))
	}
	settings := map[string]string{"max_connections": "200", "track_commit_timestamp": "on"}
	maps.Copy(settings, l.Postgres)
	// A directory of their own, which PostgreSQL's user can be let into.
	dir, err := os.MkdirTemp("", "purchased-bench-servers-")
	if err != nil {
		return nil, err
	}
	stack, err := devstack.Start(ctx, devstack.Config{Dir: dir, Progress: os.Stderr, PostgresSettings: settings})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	l.servers = servers{stack.Postgres.URL(), stack.RabbitMQ.URL(), stack.Postgres.PID(), stack.RabbitMQ.PID()}
	return func() error { return errors.Join(stack.RabbitMQ.Kill(), stack.Close(), os.RemoveAll(dir)) }, nil
}

func (l *Lab) linger(ctx context.Context, failure error) error {
	if failure != nil {
		fmt.Println("Failed:", failure)
	}
	file := filepath.Join(l.Dir, "servers.json")
	text, err := json.Marshal(l.servers)
	if err := errors.Join(err, os.WriteFile(file, text, 0o600)); err != nil {
		return err
	}
	fmt.Printf("PURCHASED_DATABASE_URL='%s'\nPURCHASED_AMQP_URL='%s'\nOne run at a time can use them with --attach %s\nCtrl-C ends them.\n",
		l.urlOf(measuredDatabase), l.AMQPURL, file)
	<-ctx.Done()
	return nil
}

// Channel calls use with a channel to the broker.
func (l *Lab) Channel(use func(*amqp.Channel) error) error {
	channel, err := l.broker.Channel()
	if err != nil {
		return err
	}
	defer channel.Close()
	return use(channel)
}

// ServersCommand starts servers and waits.
type ServersCommand struct {
	Postgres map[string]string `placeholder:"NAME=VALUE" help:"A PostgreSQL setting; repeatable."`
}

// Run runs the command.
func (c *ServersCommand) Run(ctx context.Context) error {
	return With(ctx, Options{Postgres: c.Postgres, Keep: true}, func(*Lab) error { return nil })
}
