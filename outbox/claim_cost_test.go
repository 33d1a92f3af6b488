package outbox

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests count the rows that PostgreSQL reads, where a timed test would guess.

const (
	costBatch = 100
	// A pass reads each of its rows a few times: to lock, lease and delete it.
	rowsPerPass = 10 * costBatch
)

// onOneConnection makes the box's statistics exact, and its plans stay cached.
func (b box) onOneConnection() box {
	config := b.pool.Config()
	config.MaxConns = 1
	pool, err := pgxpool.NewWithConfig(b.Context(), config)
	require.NoError(b, err)
	b.Cleanup(pool.Close)
	b.exec(`ALTER TABLE outbox_events SET (autovacuum_enabled = false)`)
	return box{b.T, pool}
}

func (b box) flood(aggregateSQL string, events int) {
	b.exec(`INSERT INTO outbox_events (event_id, type, aggregate, data) SELECT n, 't', `+aggregateSQL+`, '1' FROM generate_series(1, $1::int) n`, events)
}

// rowsReadByPass is the cost of one pass that is not a sweep.
func (b box) rowsReadByPass(dispatcher *Dispatcher) int {
	read := func() int {
		b.exec(`SELECT pg_stat_force_next_flush()`)
		return b.count(`
			SELECT (SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = 'outbox_events') + sum(idx_tup_read)
			FROM pg_stat_user_indexes WHERE relname = 'outbox_events'`)
	}
	before := read()
	dispatcher.lastSweep = time.Now().Add(time.Hour)
	_, err := dispatcher.pass(b.Context())
	require.NoError(b, err)
	return read() - before
}

func TestAClaimKeepsItsLimitAndCostUnderStaleStatistics(t *testing.T) {
	for name, aggregateSQL := range map[string]string{"many aggregates": `'u' || n`, "one aggregate": `'u'`} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t).onOneConnection()
			publisher := &scriptedPublisher{}
			dispatcher := b.dispatcher(publisher, DispatcherConfig{BatchSize: costBatch})
			b.append(event("u", 0))
			b.exec(`ANALYZE`)
			b.drain(dispatcher)
			b.flood(aggregateSQL, 30_000)

			publisher.confirmed = nil
			cost := b.rowsReadByPass(dispatcher)
			assert.Positive(t, cost)
			assert.Less(t, cost, rowsPerPass)
			assert.Contains(t, []int{costBatch, maxRun}, len(publisher.confirmed))
		})
	}
}

func TestBlockedRowsCostAHealthyAggregateNothing(t *testing.T) {
	b := newBox(t).onOneConnection()
	b.flood(`'blocked' || n`, 3*costBatch)
	b.exec(`UPDATE outbox_events SET status = 'DEAD', dead_at = now(), due_at = NULL, last_error = ''`)
	b.flood(`'blocked' || n`, 3*costBatch)
	b.flood(`'blocked1'`, 100_000)
	b.append(event("healthy", 0))
	publisher := &scriptedPublisher{}
	b.drain(b.dispatcher(publisher, DispatcherConfig{}))
	assert.Equal(t, []string{"healthy0"}, publisher.confirmed)
	assert.EqualValues(t, 100_001, b.deadLetters()[0].Waiting)

	due, err := CountDue(t.Context(), b.pool, 10)
	require.NoError(t, err)
	assert.Zero(t, due, "a later claim would look at these again")
}

func TestCostRecoversWhenAnOldSnapshotEnds(t *testing.T) {
	shared := newBox(t)
	b := shared.onOneConnection()
	reader, err := shared.pool.Begin(t.Context())
	require.NoError(t, err)
	_, err = reader.Exec(t.Context(), `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1`)
	require.NoError(t, err)

	publisher := &scriptedPublisher{}
	dispatcher := b.dispatcher(publisher, DispatcherConfig{})
	b.flood(`'u' || n`, 5000)
	b.drain(dispatcher)
	assert.Len(t, publisher.confirmed, 5000)
	assert.Greater(t, b.rowsReadByPass(dispatcher), rowsPerPass, "the snapshot keeps finished rows in the index")

	require.NoError(t, reader.Rollback(t.Context()))
	require.Eventually(t, func() bool { return b.rowsReadByPass(dispatcher) < rowsPerPass }, time.Minute, 10*time.Millisecond)
}

func TestABusyOutboxIsVacuumedWithoutWaitingForAutovacuum(t *testing.T) {
	b := newBox(t)
	b.exec(`ALTER TABLE outbox_events SET (autovacuum_enabled = false)`)
	b.flood(`NULL`, eventsPerVacuum)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { b.dispatcher(&scriptedPublisher{}, DispatcherConfig{}).Run(ctx) })
	require.Eventually(t, func() bool {
		return b.count(`SELECT vacuum_count FROM pg_stat_user_tables WHERE relname = 'outbox_events'`) == 1
	}, time.Minute, 10*time.Millisecond)
}

func TestConsecutiveIDsShareARecordAndAreFollowedOneByOne(t *testing.T) {
	b := newBox(t)
	b.append(event("a", 100), event("a", 101), event("a", 200))
	b.drain(b.dispatcher(&scriptedPublisher{}, DispatcherConfig{}))
	assert.Equal(t, 2, b.count(`SELECT count(*) FROM outbox_finished`))
	for id, sendings := range map[string]int{"a100": 1, "a101": 1, "a102": 0, "a200": 1} {
		journey, err := Follow(t.Context(), b.pool, "a", id, nil)
		require.NoError(t, err)
		require.Len(t, journey.Sendings, sendings, id)
		for _, sending := range journey.Sendings {
			assert.Equal(t, id, sending.EventID)
		}
	}
}
