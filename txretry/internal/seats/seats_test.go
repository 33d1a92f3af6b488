package seats

import (
	"context"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/txretry"
	"github.com/purchased/purchased/txretry/internal/seats/db"
	"github.com/purchased/purchased/txretry/txretrytest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func newHall(t *testing.T) *pgxpool.Pool {
	t.Helper()
	pool := testenv.Pool(t)
	_, err := pool.Exec(t.Context(), read(t, "schema.sql"))
	require.NoError(t, err)
	return pool
}

func TestTheManualShowsThesePrograms(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read(t, "../../../docs/txretry.md"), -1)
	files := []string{"book.go", "savepoint.go", "move.go", "sqlc.go", "tracing.go", "book_test.go"}
	require.Len(t, blocks, len(files))
	for i, file := range files {
		assert.Contains(t, read(t, file), blocks[i][1])
	}
}

func TestOnlyTheMovedCodeSurvivesAConflict(t *testing.T) {
	t.Parallel()
	pool := newHall(t)
	_, err := pool.Exec(t.Context(), `
		insert into seat values (1, 'ann');
		create sequence commits;
		create function lose() returns trigger language plpgsql as
			$$ begin if nextval('commits') <= 2 then raise serialization_failure; end if; return null; end $$;
		create constraint trigger lose after update on seat initially deferred for each row execute function lose()`)
	require.NoError(t, err)
	var before, after []int64

	require.ErrorContains(t, CancelBefore(t.Context(), pool, "ann", func(n int64) { before = append(before, n) }), "40001")
	require.NoError(t, CancelAfter(t.Context(), pool, "ann", func(n int64) { after = append(after, n) }))

	assert.Equal(t, []int64{1}, before, "it told of a change that was rolled back")
	assert.Equal(t, []int64{1}, after)
}

func TestTryTakeGoesOnPastATakenSeat(t *testing.T) {
	t.Parallel()
	taken, err := txretry.Run(t.Context(), newHall(t), func(ctx context.Context, tx *txretry.Tx) (taken []bool, err error) {
		for _, number := range []int{1, 1, 2} {
			took, err := TryTake(ctx, tx, number, "ann")
			if err != nil {
				return nil, err
			}
			taken = append(taken, took)
		}
		return taken, nil
	})
	require.NoError(t, err)
	assert.Equal(t, []bool{true, false, true}, taken)
}

func TestSqlcCodeIsRetriedAtAnyStatement(t *testing.T) {
	t.Parallel()
	const statements = 5 // a count, a copy, two updates and COMMIT
	pool := newHall(t)
	_, err := AddPair(t.Context(), pool, "ann")
	require.NoError(t, err)
	for n := range int32(statements) {
		losing := txretrytest.New(t, pool, txretrytest.AtStatement(int(n)+1))
		pair, err := AddPair(t.Context(), losing.Pool, "bob")
		require.NoError(t, err)
		assert.Equal(t, []int32{2*n + 3, 2*n + 4}, pair)
		assert.Equal(t, 2, losing.Retries())
	}

	_, err = txretry.Run(t.Context(), pool, func(ctx context.Context, tx *txretry.Tx) (any, error) {
		var (
			errs   []error
			counts []int
		)
		db.New(tx).Holder(ctx, []int32{1, 99, 2}).QueryRow(func(_ int, _ *string, err error) { errs = append(errs, err) })
		db.New(tx).SeatsOf(ctx, []*string{new("ann"), nil, new("bob")}).Query(func(_ int, seats []int32, _ error) { counts = append(counts, len(seats)) })
		assert.Equal(t, []error{nil, pgx.ErrNoRows, nil}, errs)
		assert.Equal(t, []int{2, 0, 2 * statements}, counts)
		return nil, nil
	})
	require.NoError(t, err)
}

func TestOtelpgxTimesAStatementWhileItRuns(t *testing.T) {
	t.Parallel()
	const nap, naps = 50 * time.Millisecond, "select pg_sleep($1)"
	spans := tracetest.NewSpanRecorder()
	traces := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	pool, err := OpenTraced(t.Context(), testenv.DatabaseURL(t), traces)
	require.NoError(t, err)
	defer pool.Close()
	ctx, request := traces.Tracer("test").Start(t.Context(), "request")

	_, err = txretry.Run(ctx, pool, func(ctx context.Context, tx *txretry.Tx) (any, error) {
		_ = tx.QueryRow(ctx, naps, nap.Seconds()).Scan(nil) // a failure fails the Run
		return tx.Exec(ctx, naps, nap.Seconds())
	})

	require.NoError(t, err)
	timed := 0
	for _, span := range spans.Ended() {
		for _, attribute := range span.Attributes() {
			// Preparing the statement is a child of its span.
			if attribute.Value.AsString() == naps && span.Parent().Equal(request.SpanContext()) {
				assert.GreaterOrEqual(t, span.EndTime().Sub(span.StartTime()), nap)
				timed++
			}
		}
	}
	assert.Equal(t, 2, timed)
}
