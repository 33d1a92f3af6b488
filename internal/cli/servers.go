package cli

import (
	"context"
	"errors"

	"github.com/purchased/purchased/internal/devstack"
)

// startServersUnlessGiven starts private servers and fills in their URLs, if both are empty.
func startServersUnlessGiven(ctx context.Context, config devstack.Config, databaseURL *string, amqpURLs *[]string) (stop func() error, err error) {
	switch hasDatabase, hasBroker := *databaseURL != "", len(*amqpURLs) > 0; {
	case hasDatabase && hasBroker:
		return func() error { return nil }, nil
	case hasDatabase || hasBroker:
		return nil, errors.New("give both PURCHASED_DATABASE_URL and PURCHASED_AMQP_URL to use your own servers, or neither to get private ones")
	}
	stack, err := devstack.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	*databaseURL, *amqpURLs = stack.Postgres.URL(), []string{stack.RabbitMQ.URL()}
	return stack.Close, nil
}
