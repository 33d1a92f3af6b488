package lab

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/purchased/purchased/bench/internal/load"
)

const measuredDatabase = "bench"

// A Database is the database of one run.
type Database struct {
	*pgxpool.Pool
	URL string
}

func (l *Lab) urlOf(database string) string {
	return strings.Replace(l.PostgresURL, "/postgres?", "/"+database+"?", 1)
}

// Fresh replaces the measured database with one that binary migrated and the
// seed statements filled, and deletes the queues. Close it before the next.
func (l *Lab) Fresh(ctx context.Context, binary string, seed ...string) (*Database, error) {
	template := fmt.Sprintf("template_%.8x", sha256.Sum256([]byte(binary+strings.Join(seed, ";"))))
	if !l.templates[template] {
		if err := l.makeTemplate(ctx, template, binary, seed); err != nil {
			return nil, err
		}
		l.templates[template] = true
	}
	if err := l.DeleteQueues(ownQueues); err != nil {
		return nil, err
	}
	return l.create(ctx, measuredDatabase, template)
}

// DeleteQueues deletes those of the queues that exist.
func (l *Lab) DeleteQueues(queues []string) error {
	return l.Channel(func(channel *amqp.Channel) error {
		for _, queue := range queues {
			if _, err := channel.QueueDelete(queue, false, false, false); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *Lab) create(ctx context.Context, name, template string) (*Database, error) {
	err := execAll(ctx, l.admin, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)",
		"CREATE DATABASE "+name+" TEMPLATE "+template+" STRATEGY FILE_COPY")
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.New(ctx, l.urlOf(name))
	return &Database{Pool: pool, URL: l.urlOf(name)}, err
}

func (l *Lab) makeTemplate(ctx context.Context, name, binary string, seed []string) error {
	db, err := l.create(ctx, name, "template0")
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := l.Command(ctx, db, nil, binary, "migrate"); err != nil {
		return err
	}
	return execAll(ctx, db.Pool, seed...)
}

func execAll(ctx context.Context, pool *pgxpool.Pool, statements ...string) error {
	for _, statement := range statements {
		if _, err := pool.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%.60s: %w", strings.TrimSpace(statement), err)
		}
	}
	return nil
}

// Set gives settings, each as "name = value", to the sessions that connect from now on.
func (d *Database) Set(ctx context.Context, settings ...string) (err error) {
	for _, setting := range settings {
		err = errors.Join(err, execAll(ctx, d.Pool, "ALTER DATABASE "+measuredDatabase+" SET "+setting))
	}
	return err
}

// Checkpoint keeps a run from paying for what came before it.
func (d *Database) Checkpoint(ctx context.Context) error { return execAll(ctx, d.Pool, "CHECKPOINT") }

// Count runs a query that returns one whole number.
func (d *Database) Count(ctx context.Context, query string, args ...any) (count int, err error) {
	err = d.QueryRow(ctx, query, args...).Scan(&count)
	return count, err
}

// Queries for [Database.Count].
const (
	PurchasesSQL = `SELECT count(*) FROM ledger WHERE kind = 'purchase' AND operation_id IS NULL`
	// The peers keep no count over all items, and sell no carts.
	CountedSQL  = `SELECT coalesce(sum(purchases) FILTER (WHERE item_id = ''), sum(purchases), 0)::bigint FROM sales_daily`
	ReceiptsSQL = `SELECT count(*) FROM mailbox WHERE mail_id = purchase_id`
	WaitingSQL  = `SELECT count(*) FROM outbox_events`
)

// AwaitEffects returns when that many purchases have their counter and their
// mail. Mail is dearer to count, so it is looked at last.
func (d *Database) AwaitEffects(ctx context.Context, purchases int) (at time.Time, err error) {
	for _, query := range []string{CountedSQL, ReceiptsSQL} {
		if at, err = Await(ctx, purchases, func() (int, error) { return d.Count(ctx, query) }); err != nil {
			return at, fmt.Errorf("%s: %w", query, err)
		}
	}
	return at, nil
}

// Expect fails unless each query returns its number.
func (d *Database) Expect(ctx context.Context, totals map[string]int) error {
	for query, want := range totals {
		got, err := d.Count(ctx, query)
		if err != nil {
			return fmt.Errorf("%s: %w", query, err)
		}
		if got != want {
			return fmt.Errorf("the totals are wrong: %s gave %d, not %d", query, got, want)
		}
	}
	return nil
}

// CommitToMail is, for each purchase since a time, the interval between
// PostgreSQL's commit timestamps of its ledger row and of its mail.
func (d *Database) CommitToMail(ctx context.Context, since time.Time) (load.Latencies, error) {
	rows, _ := d.Query(ctx, `
		SELECT pg_xact_commit_timestamp(mailbox.xmin) - pg_xact_commit_timestamp(ledger.xmin)
		FROM ledger JOIN mailbox ON mail_id = entry_id WHERE kind = 'purchase' AND ledger.created_at >= $1`, since)
	return pgx.CollectRows(rows, pgx.RowTo[time.Duration])
}
