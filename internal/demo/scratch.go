package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/metrics"
	"github.com/purchased/purchased/migrations"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/outbox/rabbitmq"
	"github.com/purchased/purchased/purchase"
)

const (
	connections   = 6
	removeTimeout = 15 * time.Second
)

var consumers = map[string]outbox.Handler{
	notifier.MailConsumer: notifier.BuiltInTemplates().DeliverReceipts,
	metrics.SalesConsumer: metrics.CountSales,
}

// A place is where one run keeps its things. Name is its schema and its exchange.
type place struct {
	DatabaseURL string
	AMQPURLs    []string
	Name        string
}

func newPlace(config Config) place {
	return place{config.DatabaseURL, config.AMQPURLs, "purchased_demo_" + strings.ToLower(rand.Text()[:12])}
}

func (p place) queue(consumer string) string { return p.Name + "." + consumer }

// A scratch is the way to a place, and to nothing else on its servers.
type scratch struct {
	place
	pool                   *pgxpool.Pool
	broker                 *rabbitmq.Broker
	hasSchema, hasTopology bool
}

func openScratch(ctx context.Context, at place) (_ *scratch, err error) {
	s := &scratch{place: at}
	topology := rabbitmq.Config{URLs: at.AMQPURLs, Exchange: at.Name}
	for consumer := range consumers {
		topology.Queues = append(topology.Queues, rabbitmq.Queue{Name: at.queue(consumer), Types: []string{purchase.EventCompleted}})
	}
	if s.broker, err = rabbitmq.New(topology); err != nil {
		return nil, err
	}
	usual, err := database.Open(ctx, at.DatabaseURL, connections)
	if err != nil {
		return nil, err
	}
	defer usual.Close()
	config := usual.Config()
	// Set last, so that it beats any search path of the URL, the role or the database.
	config.ConnConfig.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		return conn.Exec(ctx, `SET search_path = `+at.Name).Close()
	}
	s.pool, err = pgxpool.NewWithConfig(ctx, config)
	return s, err
}

func (s *scratch) create(ctx context.Context) error {
	// Not interrupted half way, so that remove knows what there is.
	steady, cancel := context.WithTimeout(context.WithoutCancel(ctx), removeTimeout)
	defer cancel()
	if _, err := s.pool.Exec(steady, `CREATE SCHEMA `+s.Name); err != nil {
		return fmt.Errorf("create a scratch schema: %w", err)
	}
	s.hasSchema = true
	publisher := s.broker.Publisher()
	defer publisher.Close()
	if err := publisher.Connect(steady); err != nil {
		return fmt.Errorf("create the scratch exchange and queues %s*: %w", s.Name, err)
	}
	s.hasTopology = true
	return migrations.Apply(ctx, s.pool)
}

func (s *scratch) remove(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removeTimeout)
	defer cancel()
	if s.hasSchema {
		_, err = s.pool.Exec(ctx, `DROP SCHEMA `+s.Name+` CASCADE`)
	}
	if s.hasTopology {
		err = errors.Join(err, s.broker.Remove(ctx))
	}
	if err != nil {
		return fmt.Errorf("remove the schema, exchange and queues named %s*: %w", s.Name, err)
	}
	return nil
}

// mailSQL writes to a mailbox at once, as a mail server would.
const mailSQL = `INSERT INTO mailbox (mail_id, created_at, user_id, subject, body) VALUES (gen_random_uuid(), now(), $1, $2, '')`

// numbered returns count users that belong to one design.
func numbered(design Design, count int) []string {
	users := make([]string, count)
	for i := range users {
		users[i] = fmt.Sprintf("%s %04d", design, i+1)
	}
	return users
}
