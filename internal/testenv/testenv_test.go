package testenv_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestDatabasesAreSeparateAndDropped(t *testing.T) {
	t.Parallel()
	var used string
	t.Run("use", func(t *testing.T) {
		for range 2 {
			pool := testenv.Pool(t)
			_, err := pool.Exec(t.Context(), "CREATE TABLE mine ()")
			require.NoError(t, err)
			used = pool.Config().ConnString()
		}
	})
	_, err := pgx.Connect(t.Context(), used)
	require.ErrorContains(t, err, "does not exist")
}

func TestVirtualHostsAreSeparateAndDeleted(t *testing.T) {
	t.Parallel()
	var used string
	t.Run("use", func(t *testing.T) {
		// In one virtual host, the second declaration would conflict.
		for _, kind := range []string{"topic", "fanout"} {
			used = testenv.AMQPURL(t)
			conn, err := amqp.Dial(used)
			require.NoError(t, err)
			channel, err := conn.Channel()
			require.NoError(t, err)
			require.NoError(t, channel.ExchangeDeclare("mine", kind, true, false, false, false, nil))
			require.NoError(t, conn.Close())
		}
	})
	_, err := amqp.Dial(used)
	require.ErrorContains(t, err, "not found")
}
