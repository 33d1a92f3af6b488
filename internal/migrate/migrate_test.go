package migrate

import (
	"context"
	"testing"
	"testing/fstest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/purchased/purchased/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	versions  = "versions"
	addColumn = "-- +goose Up\nALTER TABLE sales ADD note text;"
	addIndex  = `-- +goose NO TRANSACTION
-- +goose Up
DROP INDEX CONCURRENTLY IF EXISTS sales_by_id;
CREATE INDEX CONCURRENTLY sales_by_id ON sales (id);`
)

// upgradeBehindReader returns a database at version 1, files that go on with
// second, and an open transaction that has read the table, as a dump does.
func upgradeBehindReader(t *testing.T, second string) (*pgxpool.Pool, fstest.MapFS, pgx.Tx) {
	t.Helper()
	pool := testenv.Pool(t)
	files := fstest.MapFS{"1_sales.sql": {Data: []byte("-- +goose Up\nCREATE TABLE sales (id int);")}}
	require.NoError(t, Up(t.Context(), pool, files, versions))
	files["2_change.sql"] = &fstest.MapFile{Data: []byte(second)}

	reader, err := pool.BeginTx(t.Context(), pgx.TxOptions{IsoLevel: pgx.RepeatableRead})
	require.NoError(t, err)
	t.Cleanup(func() { _ = reader.Rollback(context.Background()) })
	_, err = reader.Exec(t.Context(), `SET application_name = 'nightly dump'; SELECT FROM sales`)
	require.NoError(t, err)
	return pool, files, reader
}

func awaitTrue(t *testing.T, pool *pgxpool.Pool, query string) {
	t.Helper()
	require.Eventually(t, func() (holds bool) {
		return pool.QueryRow(t.Context(), query).Scan(&holds) == nil && holds
	}, time.Minute, 5*time.Millisecond, query)
}

const waitsSQL = `SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`

func TestWritesGoOnWhileAMigrationWaitsForItsLock(t *testing.T) {
	t.Parallel()
	pool, files, reader := upgradeBehindReader(t, addColumn)
	var upgrade errgroup.Group
	upgrade.Go(func() error { return Up(t.Context(), pool, files, versions) })
	awaitTrue(t, pool, waitsSQL)

	_, err := pool.Exec(t.Context(), `SET lock_timeout = '20s'; INSERT INTO sales VALUES (1)`)
	require.NoError(t, err, "a write queued behind the migration")
	require.NoError(t, reader.Rollback(t.Context()))
	require.NoError(t, upgrade.Wait())
	_, err = pool.Exec(t.Context(), `SELECT note FROM sales`)
	assert.NoError(t, err)
}

func TestAMigrationThatGetsNoLockNamesTheHolder(t *testing.T) {
	t.Parallel()
	pool, files, _ := upgradeBehindReader(t, addColumn)
	err := upWithin(t.Context(), pool, files, versions, time.Nanosecond)
	assert.ErrorContains(t, err, "2_change.sql")
	assert.ErrorContains(t, err, "nightly dump")
}

func TestNoFileTakesEffectUnlessThoseAfterItDo(t *testing.T) {
	t.Parallel()
	pool, files, _ := upgradeBehindReader(t, "-- +goose Up\nCREATE TABLE fence ();")
	for _, third := range []string{addColumn, "-- +goose Up\nSELECT 1/0;"} {
		files["3_more.sql"] = &fstest.MapFile{Data: []byte(third)}
		require.Error(t, upWithin(t.Context(), pool, files, versions, time.Nanosecond))
		_, err := pool.Exec(t.Context(), `SELECT FROM fence`)
		assert.ErrorContains(t, err, "does not exist")
	}
	delete(files, "3_more.sql")
	require.NoError(t, Up(t.Context(), pool, files, versions))
	_, err := pool.Exec(t.Context(), `SELECT FROM fence`)
	assert.NoError(t, err)
}

func TestAConcurrentIndexIsBuiltOnceByProcessesThatStartTogether(t *testing.T) {
	t.Parallel()
	pool, files, reader := upgradeBehindReader(t, addIndex)
	var upgrades errgroup.Group
	for range 3 {
		upgrades.Go(func() error { return Up(t.Context(), pool, files, versions) })
	}
	// The build blocks no write, so it waits on and does not start again.
	awaitTrue(t, pool, waitsSQL+` AND query LIKE '%CREATE INDEX%' AND query_start < now() - interval '1s'`)
	_, err := pool.Exec(t.Context(), `INSERT INTO sales VALUES (1)`)
	require.NoError(t, err)
	require.NoError(t, reader.Rollback(t.Context()))

	require.NoError(t, upgrades.Wait())
	awaitTrue(t, pool, `SELECT indisvalid FROM pg_index WHERE indexrelid = 'sales_by_id'::regclass`)
	awaitTrue(t, pool, `SELECT count(*) = 1 FROM versions WHERE version_id = 2`)
}

func TestAMigrationOutlastsTheStatementTimeoutOfItsRole(t *testing.T) {
	t.Parallel()
	pool := testenv.Pool(t)
	_, err := pool.Exec(t.Context(), `ALTER DATABASE `+pool.Config().ConnConfig.Database+` SET statement_timeout = '1s'`)
	require.NoError(t, err)
	assert.NoError(t, Up(t.Context(), pool, fstest.MapFS{"1_slow.sql": {Data: []byte("-- +goose Up\nSELECT pg_sleep(1.1);")}}, versions))
}

// PostgreSQL cancels an autovacuum only for a lock that has waited deadlock_timeout.
func TestAMigrationDoesNotWaitForAnAutovacuumToFinish(t *testing.T) {
	t.Parallel()
	pool, err := pgxpool.New(t.Context(), testenv.OwnPostgres(t).URL())
	require.NoError(t, err)
	defer pool.Close()
	for _, statement := range []string{
		// At ten pages a second or less, this vacuum takes many minutes.
		`CREATE TABLE sales WITH (fillfactor = 10, autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1)
		 AS SELECT generate_series(1, 100000) AS id`,
		`SELECT pg_stat_force_next_flush()`, `ALTER SYSTEM SET autovacuum_naptime = 1`, `SELECT pg_reload_conf()`,
	} {
		_, err := pool.Exec(t.Context(), statement)
		require.NoError(t, err)
	}
	awaitTrue(t, pool, `SELECT count(*) > 0 FROM pg_stat_progress_vacuum WHERE relid = 'sales'::regclass`)
	assert.NoError(t, upWithin(t.Context(), pool, fstest.MapFS{"1_note.sql": {Data: []byte(addColumn)}}, versions, 30*time.Second))
}
