// Command withservers runs a command with one PostgreSQL and one RabbitMQ for
// all the tests under it, which is cheaper than a pair for each package.
//
//	go run ./internal/testenv/withservers go test ./...
//
// If the variables of package testenv already name servers, those are used.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/purchased/purchased/internal/devstack"
	"github.com/purchased/purchased/internal/testenv"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "withservers:", err)
		os.Exit(1)
	}
}

func run(argv []string) (err error) {
	if len(argv) == 0 {
		return errors.New("usage: withservers COMMAND [ARGUMENT...]")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if os.Getenv(testenv.DatabaseURLVar) != "" && os.Getenv(testenv.AMQPURLVar) != "" {
		return cmd.Run()
	}

	cfg, err := testenv.Config()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(cfg.Dir)) }()
	stack, err := devstack.Start(ctx, cfg)
	if err != nil {
		return err
	}
	cmd.Env = append(os.Environ(),
		testenv.DatabaseURLVar+"="+stack.Postgres.URL(),
		testenv.AMQPURLVar+"="+stack.RabbitMQ.URL(),
		testenv.ManagementURLVar+"="+stack.RabbitMQ.ManagementURL(),
	)
	return errors.Join(cmd.Run(), stack.RabbitMQ.Kill(), stack.Close())
}
