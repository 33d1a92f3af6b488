package outbox

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A splitPublisher has a script for each destination.
type splitPublisher struct {
	Publisher
	queues, subscribers sendFunc
}

func (p splitPublisher) PublishToQueues(ctx context.Context, messages []Message) []error {
	return p.queues(ctx, messages)
}

func (p splitPublisher) PublishToSubscribers(ctx context.Context, messages []Message) []error {
	return p.subscribers(ctx, messages)
}

func split(queues, subscribers *scriptedPublisher) splitPublisher {
	return splitPublisher{queues, oneAtATime(queues), oneAtATime(subscribers)}
}

func TestASilentSubscriberHoldsUpNeitherTheQueuesNorItsOwnOrder(t *testing.T) {
	b := newBox(t)
	answers := make(chan struct{})
	queues, subscribers := &scriptedPublisher{}, &scriptedPublisher{answer: func(Message) error {
		<-answers
		return nil
	}}
	dispatcher := b.dispatcher(split(queues, subscribers), DispatcherConfig{})
	for n := range 3 {
		b.append(event("a", n))
		b.drain(dispatcher)
	}
	assert.Equal(t, []string{"a0", "a1", "a2"}, queues.confirmed)
	assert.Equal(t, Backlog{InFlight: 1, Pending: 2, ForSubscribers: 3}, b.backlog())

	close(answers)
	dispatcher.handovers.Wait()
	b.append(event("a", 3))
	b.drain(dispatcher)
	_, err := dispatcher.subscribers.pass(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"a0", "a1", "a2", "a3"}, subscribers.confirmed)
	assert.Equal(t, Backlog{}, b.backlog())
}

func TestABusyAggregateIsClaimedByTheBatch(t *testing.T) {
	b := newBox(t)
	b.flood(`'alice'`, 3000)
	var calls int
	confirm := func(_ context.Context, messages []Message) []error { return make([]error, len(messages)) }
	b.drain(b.dispatcher(splitPublisher{subscribers: confirm, queues: func(ctx context.Context, messages []Message) []error {
		calls++
		return confirm(ctx, messages)
	}}, DispatcherConfig{}))
	assert.Equal(t, 3, calls)
	assert.Zero(t, b.count(`SELECT count(*) FROM outbox_events WHERE NOT queued`))
}

func TestRacingStagesKeepOrderAndStrandNothing(t *testing.T) {
	b := newBox(t)
	const each = 60
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(3, 4))
	inOrder := func() func(Message) error {
		next := map[string]int{}
		return func(message Message) error {
			mu.Lock()
			defer mu.Unlock()
			if random.IntN(30) == 0 {
				return ErrRejected
			}
			if message.Aggregate == "" {
				return nil
			}
			assert.Equal(t, message.Aggregate+strconv.Itoa(next[message.Aggregate]), message.ID)
			next[message.Aggregate]++
			return nil
		}
	}
	queues, subscribers := inOrder(), inOrder()
	ctx, stop := context.WithCancel(t.Context())
	var dispatchers sync.WaitGroup
	defer dispatchers.Wait()
	defer stop()
	for range 2 {
		publisher := split(&scriptedPublisher{answer: queues}, &scriptedPublisher{answer: subscribers})
		dispatcher := b.dispatcher(publisher, DispatcherConfig{BatchSize: 12, FirstBackoff: 1, MaxBackoff: 1})
		dispatchers.Go(func() { dispatcher.Run(ctx) })
	}
	for n := 0; n < each; n += 5 {
		b.append(event("a", n), event("b", n), event("c", n))
		b.appendPacked(slices.Concat(run("a", n+1, 4), run("b", n+1, 4))...)
		b.appendPacked(slices.Concat(run("c", n+1, 4), run("", n, 4))...)
	}
	require.Eventually(t, func() bool {
		_, err := b.pool.Exec(ctx, `UPDATE outbox_events SET due_at = now() WHERE seq IN (SELECT seq FROM outbox_events WHERE due_at > now() FOR UPDATE SKIP LOCKED)`)
		return err == nil && b.count(`SELECT count(*) FROM outbox_finished, unnest(event_ids)`) == 3*each+each/5*4
	}, time.Minute, 20*time.Millisecond)
}
