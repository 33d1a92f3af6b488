package outbox

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/testenv"
)

func TestMigrateTakesOverFromAnotherToolAtAnyStep(t *testing.T) {
	t.Parallel()
	steps := Migrations()
	for _, applied := range []int{1, len(steps)} {
		b := box{t, testenv.Pool(t)}
		for _, step := range steps[:applied] {
			b.exec(step.SQL)
		}
		require.NoError(t, Migrate(t.Context(), b.pool))
		b.append(event("a", 0))
		assert.Equal(t, Backlog{Pending: 1}, b.backlog())
	}
}

func TestAPublicationOfAllTablesStopsNothing(t *testing.T) {
	b := newBox(t)
	b.exec(`CREATE PUBLICATION everything FOR ALL TABLES`)
	b.append(event("a", 0))
	b.drain(b.dispatcher(&scriptedPublisher{}, DispatcherConfig{}))
	pruned, err := Prune(t.Context(), b.pool, 0, 10)
	require.NoError(t, err)
	assert.EqualValues(t, 1, pruned)
	assert.Zero(t, b.count(`
		SELECT count(*) FROM pg_class WHERE relkind = 'r' AND relname LIKE 'outbox\_%' AND relreplident <> 'f'
		AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary)`), "tables without a replica identity")
}
