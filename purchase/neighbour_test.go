package purchase

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/internal/devstack"
	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/migrations"
)

// PostgreSQL keeps ten finished serializable transactions for each backend that it
// allows. Past that, it cancels whoever SELECTs a row that they wrote.
func TestASerializableWriterInAnotherDatabaseStopsNoSale(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	server, err := devstack.StartPostgres(ctx, devstack.Config{
		Dir: testenv.Dir(t), PostgresSettings: map[string]string{"max_connections": "12", "max_wal_senders": "0", "shared_buffers": "16MB", "fsync": "off"},
	})
	require.NoError(t, err)
	defer func() { require.NoError(t, server.Close()) }()
	pool, err := database.Open(ctx, server.URL(), 2)
	require.NoError(t, err)
	defer pool.Close()
	require.NoError(t, migrations.Apply(ctx, pool))
	shop := NewShop(pool, pool, Config{})
	list(t, shop, "relic", limitedTo(1e6))

	neighbour, err := pgx.Connect(ctx, strings.Replace(server.URL(), "/postgres?", "/template1?", 1))
	require.NoError(t, err)
	defer neighbour.Close(ctx)
	_, err = neighbour.Exec(ctx, `BEGIN ISOLATION LEVEL SERIALIZABLE; CREATE TABLE notes AS SELECT 1`)
	require.NoError(t, err)

	for n := range 700 {
		outcome := submit(t, shop, UserID(fmt.Sprint(n%7)), buy("relic", 1))
		require.Equal(t, 1, outcome.Operation.Attempts, "sale %d", n)
	}
}
