package outbox

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var quiet = slog.New(slog.DiscardHandler)

// A box is an outbox in a database of its own. The broker's part is scripted
// here; packages rabbitmq and e2e test against the real one.
type box struct {
	*testing.T
	pool *pgxpool.Pool
}

func newBox(t *testing.T) box {
	t.Helper()
	t.Parallel()
	pool := testenv.Pool(t)
	require.NoError(t, Migrate(t.Context(), pool))
	return box{t, pool}
}

func event(aggregate string, n int) Event {
	return Event{ID: fmt.Sprint(aggregate, n), Type: "thing.happened", Aggregate: aggregate, Data: []byte(`{}`)}
}

func (b box) append(events ...Event) {
	b.Helper()
	require.NoError(b, pgx.BeginFunc(b.Context(), b.pool, func(tx pgx.Tx) error { return AppendTx(b.Context(), tx, events...) }))
}

func (b box) exec(sql string, args ...any) {
	b.Helper()
	_, err := b.pool.Exec(b.Context(), sql, args...)
	require.NoError(b, err)
}

func (b box) count(sql string) (n int) {
	b.Helper()
	require.NoError(b, b.pool.QueryRow(b.Context(), sql).Scan(&n))
	return n
}

func (b box) backlog() Backlog {
	b.Helper()
	backlog, err := ReadBacklog(b.Context(), b.pool)
	require.NoError(b, err)
	backlog.OldestAgeSeconds = 0
	return backlog
}

func (b box) deadLetters() []DeadLetter {
	b.Helper()
	letters, err := DeadLetters(b.Context(), b.pool, 0, 100)
	require.NoError(b, err)
	return letters
}

// hurry ends every rest and backoff.
func (b box) hurry() { b.exec(`UPDATE outbox_events SET due_at = now() WHERE due_at > now()`) }

// A scriptedPublisher confirms what answer lets through, and records it.
type scriptedPublisher struct {
	answer    func(Message) error
	confirmed []string
}

func (*scriptedPublisher) Connect(context.Context) error { return nil }

func (p *scriptedPublisher) Publish(_ context.Context, messages []Message) []error {
	results := make([]error, len(messages))
	for i, message := range messages {
		if p.answer != nil {
			results[i] = p.answer(message)
		}
		if results[i] == nil {
			p.confirmed = append(p.confirmed, message.ID)
		}
	}
	return results
}

func failing(id string, err error) *scriptedPublisher {
	return &scriptedPublisher{answer: func(message Message) error {
		if message.ID == id {
			return err
		}
		return nil
	}}
}

func (b box) dispatcher(publisher Publisher, config DispatcherConfig) *Dispatcher {
	b.Helper()
	config.Logger = quiet
	if config.Lease == 0 {
		config.Lease, config.PublishTimeout = 2*time.Minute, time.Minute
	}
	dispatcher, err := NewDispatcher(b.pool, publisher, config)
	require.NoError(b, err)
	return dispatcher
}

// drain sweeps, then makes passes while there is more to do.
func (b box) drain(dispatcher *Dispatcher) {
	b.Helper()
	dispatcher.lastSweep = time.Time{}
	for more := true; more; {
		var err error
		more, err = dispatcher.pass(b.Context())
		require.NoError(b, err)
	}
}
