package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/purchased/purchased/internal/demo"
	"github.com/purchased/purchased/internal/devstack"
)

type demoCommand struct {
	reporting
	DatabaseURL string   `env:"PURCHASED_DATABASE_URL" help:"PostgreSQL to make a scratch schema in. By default, a private server."`
	AMQPURLs    []string `env:"PURCHASED_AMQP_URL" name:"amqp-url" help:"RabbitMQ to make scratch queues in. By default, a private server."`
	Child       bool     `hidden:"" help:"Be the process that the demo kills."`
}

func (c *demoCommand) Run(ctx context.Context, env *Env) (err error) {
	if c.Child {
		return demo.RunChild(ctx, env.Stdin, env.Stdout)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// Not dev's directory, which dev may be using.
	dir, err := os.MkdirTemp("", "purchased-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := os.Chmod(dir, 0o711); err != nil { // under root, PostgreSQL runs as another user
		return err
	}
	stopServers, err := startServersUnlessGiven(ctx, devstack.Config{Dir: dir, Progress: env.Stderr}, &c.DatabaseURL, &c.AMQPURLs)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stopServers()) }()

	report, err := demo.Run(ctx, demo.Config{DatabaseURL: c.DatabaseURL, AMQPURLs: c.AMQPURLs, Child: []string{self, "demo", "--child"}})
	if err != nil {
		return err
	}
	return c.report(env, report, func(out io.Writer) { printDemo(out, report) })
}

func printDemo(out io.Writer, report demo.Report) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%d players buy a potion, through serialization conflicts and SIGKILLs just after COMMIT.\n\n", report.Players)
	fmt.Fprintln(table, "design\tconflicts\tkills\tattempts\tcommitted\tmails\tcounter\tduplicated\tphantom\tlost")
	for _, r := range report.Purchases {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\n",
			r.Design, r.Conflicts, r.Kills, r.Attempts, r.Committed, r.Mails, r.Counter, r.Duplicated, r.Phantom, r.Lost)
	}
	fmt.Fprintf(table, "\n%d players get reward mail. Sending fails once, at recipient %d, and is tried again.\n\n", report.Recipients, report.FailsAt)
	fmt.Fprintln(table, "design\tfailures\tmails\tpaid once\tpaid twice\tunpaid")
	for _, r := range report.BulkMail {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\n", r.Design, r.Failures, r.Mails, r.PaidOnce, r.PaidTwice, r.Unpaid)
	}
	_ = table.Flush() // like the prints above, it can fail only on a closed output
}
