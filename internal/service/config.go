package service

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

// Role is a part of the service that a process can run alone.
type Role string

// The roles.
const (
	RoleAPI        Role = "api"
	RoleDispatcher Role = "dispatcher"
	RoleConsumers  Role = "consumers"
)

const (
	// One for each pool.
	minDatabaseConnections = 2
	// The audit must still find the events that were published in its last 30 s.
	minRetention = time.Minute
)

// Config is every setting of the service. Its tags make the flags and variables.
type Config struct {
	DatabaseURL    string   `env:"PURCHASED_DATABASE_URL" help:"PostgreSQL URL. Required."`
	AMQPURLs       []string `env:"PURCHASED_AMQP_URL" name:"amqp-url" help:"RabbitMQ URL, or several of one cluster, comma-separated. Required."`
	Listen         string   `env:"PURCHASED_LISTEN" default:"127.0.0.1:8080" help:"Address to serve HTTP on."`
	ServiceTokens  []string `env:"PURCHASED_SERVICE_TOKEN" name:"service-token" help:"Token of the game's backend, at least 16 characters; a comma-separated list allows rotation. Required."`
	OperatorTokens []string `env:"PURCHASED_OPERATOR_TOKEN" name:"operator-token" help:"Token that can do everything; as above. Required."`
	Roles          []Role   `env:"PURCHASED_ROLES" default:"api,dispatcher,consumers" enum:"api,dispatcher,consumers" help:"Parts to run: any of ${enum}."`

	DatabaseConnections int32 `env:"PURCHASED_DATABASE_CONNECTIONS" default:"16" help:"Most connections to PostgreSQL; at least 2."`
	Writers             int   `env:"PURCHASED_WRITERS" default:"0" help:"Groups of requests committed at once; 0 is one for every four processors."`
	MaxWaiting          int   `env:"PURCHASED_MAX_WAITING" default:"4096" help:"Requests that may wait for a transaction; more get 503."`
	MaxConnections      int   `env:"PURCHASED_MAX_CONNECTIONS" default:"5120" help:"Open HTTP connections; further clients wait."`

	OutboxLease          time.Duration `env:"PURCHASED_OUTBOX_LEASE" default:"15s" help:"How long a dispatcher's claim hides events from others."`
	OutboxPublishTimeout time.Duration `env:"PURCHASED_OUTBOX_PUBLISH_TIMEOUT" default:"10s" help:"Longest wait for the broker's confirms; shorter than the lease."`
	OutboxMaxAttempts    int           `env:"PURCHASED_OUTBOX_MAX_ATTEMPTS" default:"10" help:"Rejections that make an event DEAD. Outages do not count."`
	OutboxFirstBackoff   time.Duration `env:"PURCHASED_OUTBOX_FIRST_BACKOFF" default:"1s" help:"Longest wait after the first rejection; it doubles."`
	OutboxMaxBackoff     time.Duration `env:"PURCHASED_OUTBOX_MAX_BACKOFF" default:"5m" help:"Longest wait after any rejection."`
	OutboxRetention      time.Duration `env:"PURCHASED_OUTBOX_RETENTION" default:"10m" help:"How long to keep the record of a finished event; at least 1m."`
	RefusalRetention     time.Duration `env:"PURCHASED_REFUSAL_RETENTION" default:"0" help:"How long a refusal stays stored under its key: at least 24h, or 0 for ever."`

	Email    EmailConfig    `embed:""`
	Receipts ReceiptsConfig `embed:""`
}

// Check names everything that is missing or unsafe.
func (c *Config) Check() error {
	_, tokensErr := access.NewTokens(c.ServiceTokens, c.OperatorTokens)
	problems := []error{tokensErr, c.dispatcher().Validate(), c.Email.check(), c.Receipts.check()}
	require := func(holds bool, format string, args ...any) {
		if !holds {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	require(c.DatabaseURL != "", "PURCHASED_DATABASE_URL is required")
	require(len(c.AMQPURLs) > 0, "PURCHASED_AMQP_URL is required")
	require(c.Listen != "", "PURCHASED_LISTEN is empty; give an address such as 127.0.0.1:8080")
	require(len(c.Roles) > 0, "PURCHASED_ROLES names no role")
	require(c.DatabaseConnections >= minDatabaseConnections, "PURCHASED_DATABASE_CONNECTIONS must be at least %d", minDatabaseConnections)
	require(c.Writers >= 0, "PURCHASED_WRITERS cannot be negative")
	require(c.MaxWaiting > 0, "PURCHASED_MAX_WAITING must be at least 1")
	require(c.MaxConnections > 0, "PURCHASED_MAX_CONNECTIONS must be at least 1")
	require(c.OutboxMaxAttempts > 0, "PURCHASED_OUTBOX_MAX_ATTEMPTS must be at least 1")
	require(min(c.OutboxLease, c.OutboxPublishTimeout, c.OutboxFirstBackoff, c.OutboxMaxBackoff) > 0,
		"the outbox's lease, publish timeout and backoff must be longer than zero")
	require(c.OutboxRetention >= minRetention, "PURCHASED_OUTBOX_RETENTION must be at least %v", minRetention)
	require(c.RefusalRetention == 0 || c.RefusalRetention >= purchase.RefusalLifetime,
		"PURCHASED_REFUSAL_RETENTION must be 0 or at least %v, or a late duplicate could charge a user who was told no", purchase.RefusalLifetime)
	return errors.Join(problems...)
}

func (c *Config) runs(role Role) bool { return slices.Contains(c.Roles, role) }

// writeConnections is how many connections are kept for players' operations.
// They commit in groups, so they need fewer than the reads and workers do.
func (c *Config) writeConnections() int32 {
	all := int(c.DatabaseConnections)
	return int32(max(1, all*3/8, min(c.Writers+1, all/2)))
}

func (c *Config) dispatcher() outbox.DispatcherConfig {
	return outbox.DispatcherConfig{
		Lease: c.OutboxLease, PublishTimeout: c.OutboxPublishTimeout,
		MaxAttempts: c.OutboxMaxAttempts, FirstBackoff: c.OutboxFirstBackoff, MaxBackoff: c.OutboxMaxBackoff,
	}
}
