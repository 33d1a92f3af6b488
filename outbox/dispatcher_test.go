package outbox

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/txretry"
	"github.com/purchased/purchased/txretry/txretrytest"
)

func TestOnlyTheCommittedAttemptLeavesAnEvent(t *testing.T) {
	b := newBox(t)
	losing := txretrytest.New(t, b.pool)
	appendThen := func(id string, result error) error {
		_, err := txretry.Run(t.Context(), losing.Pool, func(ctx context.Context, tx *txretry.Tx) (int, error) {
			return 0, errors.Join(Append(tx, event(id, 0)), tx.Flush(ctx), result)
		})
		return err
	}
	require.ErrorIs(t, appendThen("abandoned", assert.AnError), assert.AnError)
	require.NoError(t, appendThen("kept", nil))
	assert.Equal(t, 2, losing.Retries())

	publisher := &scriptedPublisher{}
	b.drain(b.dispatcher(publisher, DispatcherConfig{}))
	assert.Equal(t, []string{"kept0"}, publisher.confirmed)
}

func TestAppendRefusesWhatCouldNeverBePublished(t *testing.T) {
	for cause, bad := range map[string]Event{
		"needs an id":    {Type: "t", Data: []byte(`1`)},
		"at most 255":    {ID: strings.Repeat("x", 256), Type: "t", Data: []byte(`1`)},
		"must be text":   {ID: "a\x00", Type: "t", Data: []byte(`1`)},
		"valid JSON":     {ID: "a", Type: "t", Data: []byte(`{`)},
		"over the limit": {ID: "a", Type: "t", Data: []byte(strings.Repeat("1", MaxDataBytes+1))},
	} {
		_, err := eventRows([]Event{bad})
		assert.ErrorContains(t, err, cause)
	}
	_, err := eventRows([]Event{{ID: strings.Repeat("x", 255), Type: "t", Data: []byte(strings.Repeat("1", MaxDataBytes))}})
	assert.NoError(t, err)
}

func TestARowThatCommitsLateIsStillSent(t *testing.T) {
	b := newBox(t)
	slow, err := b.pool.Begin(t.Context())
	require.NoError(t, err)
	require.NoError(t, AppendTx(t.Context(), slow, event("slow", 0)))
	_, err = slow.Exec(t.Context(), `UPDATE outbox_events SET due_at = due_at - interval '1 hour'`)
	require.NoError(t, err)

	publisher := &scriptedPublisher{}
	dispatcher := b.dispatcher(publisher, DispatcherConfig{})
	b.append(event("quick", 0))
	b.drain(dispatcher)
	require.NoError(t, slow.Commit(t.Context()))
	b.drain(dispatcher)
	assert.Equal(t, []string{"quick0", "slow0"}, publisher.confirmed)
}

func TestARejectedHeadFailsDiesAndHoldsBackOnlyItsAggregate(t *testing.T) {
	b := newBox(t)
	b.append(event("a", 0), event("a", 1), event("a", 2), event("b", 0), event("", 0), event("", 1))
	publisher := failing("a1", fmt.Errorf("%w: NUL \x00 and broken \xff", ErrRejected))
	dispatcher := b.dispatcher(publisher, DispatcherConfig{MaxAttempts: 2, FirstBackoff: time.Hour, MaxBackoff: time.Hour})

	b.drain(dispatcher)
	assert.Equal(t, Backlog{Pending: 1, Failed: 1}, b.backlog())
	for range 2 {
		b.hurry()
		b.drain(dispatcher)
	}
	assert.ElementsMatch(t, []string{"a0", "b0", "0", "1"}, publisher.confirmed)
	assert.Equal(t, Backlog{Pending: 1, Dead: 1}, b.backlog())
	letter := b.deadLetters()[0]
	assert.Equal(t, DeadLetter{
		ID: letter.ID, DiedAt: letter.DiedAt, EventID: "a1", Type: "thing.happened", Aggregate: "a",
		Error: "message rejected: NUL � and broken �", Attempts: 2, Waiting: 1,
	}, letter)

	publisher.answer, publisher.confirmed = nil, nil
	for _, want := range []int64{1, 0} {
		redriven, err := Redrive(t.Context(), b.pool, OneLetter(letter.ID), "fixed")
		require.NoError(t, err)
		assert.Equal(t, want, redriven)
	}
	b.drain(dispatcher)
	assert.Equal(t, []string{"a1", "a2"}, publisher.confirmed)
}

func TestAnOversizedRowFailsAloneAndCanBeSkipped(t *testing.T) {
	b := newBox(t)
	b.append(event("a", 0), event("a", 1), event("b", 0))
	b.exec(`UPDATE outbox_events SET data = repeat('1', 20000000) WHERE event_id = 'a0'`)
	publisher := &scriptedPublisher{}
	dispatcher := b.dispatcher(publisher, DispatcherConfig{MaxAttempts: 1})
	b.drain(dispatcher)
	b.hurry()
	b.drain(dispatcher)
	assert.Equal(t, []string{"b0"}, publisher.confirmed)
	assert.Contains(t, b.deadLetters()[0].Error, "over the limit")

	skipped, err := Skip(t.Context(), b.pool, AllLetters(), "too big")
	require.NoError(t, err)
	assert.EqualValues(t, 1, skipped)
	b.drain(dispatcher)
	assert.Equal(t, []string{"b0", "a1"}, publisher.confirmed)

	actions, err := Actions(t.Context(), b.pool, 0, 10)
	require.NoError(t, err)
	require.Len(t, actions, 1)
	assert.Equal(t, []string{"skip", "a0", "too big"}, []string{actions[0].Action, actions[0].EventID, actions[0].Reason})
	journey, err := Follow(t.Context(), b.pool, "a", "a0", nil)
	require.NoError(t, err)
	assert.Equal(t, Skipped, journey.Sendings[0].Status)
}

func TestAnOutageSpendsNoAttempts(t *testing.T) {
	b := newBox(t)
	b.append(event("a", 0), event("a", 1))
	publisher := failing("a0", errors.New("connection lost"))
	dispatcher := b.dispatcher(publisher, DispatcherConfig{MaxAttempts: 1})
	for range 3 {
		b.drain(dispatcher)
		b.hurry()
	}
	assert.Empty(t, publisher.confirmed)
	assert.Equal(t, Backlog{Pending: 2}, b.backlog())
	assert.Zero(t, b.count(`SELECT sum(attempts) FROM outbox_events`))
}

func TestEventsGoOnWhenTheClockStepsBack(t *testing.T) {
	b := newBox(t)
	publisher := &scriptedPublisher{}
	dispatcher := b.dispatcher(publisher, DispatcherConfig{})
	b.append(event("a", 0), event("b", 0), event("backs off", 0))
	b.exec(`UPDATE outbox_events SET due_at = due_at + interval '10 minutes'`)
	b.exec(`UPDATE outbox_events SET status = 'FAILED' WHERE aggregate = 'b'`)
	b.exec(`UPDATE outbox_events SET status = 'FAILED', due_at = now() + interval '1 minute' WHERE aggregate = 'backs off'`)
	b.append(event("a", 1))
	b.drain(dispatcher)
	assert.ElementsMatch(t, []string{"a0", "a1", "b0"}, publisher.confirmed)
}

func TestAnEventInFlightElsewhereHoldsBackItsFollowers(t *testing.T) {
	b := newBox(t)
	b.append(event("a", 0))
	second := &scriptedPublisher{}
	other := b.dispatcher(second, DispatcherConfig{})
	first := &scriptedPublisher{answer: func(message Message) error {
		if message.ID == "a0" {
			b.append(event("a", 1), event("b", 0))
			b.drain(other)
		}
		return nil
	}}
	b.drain(b.dispatcher(first, DispatcherConfig{}))
	assert.Equal(t, []string{"b0"}, second.confirmed)
	assert.Equal(t, []string{"a0", "a1"}, first.confirmed)
}

func TestADispatcherThatLostItsLeaseChangesNothing(t *testing.T) {
	for name, lateResult := range map[string]error{"confirm": nil, "rejection": ErrRejected, "outage": assert.AnError} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			b.append(event("a", 0))
			frozen := &scriptedPublisher{answer: func(Message) error {
				b.exec(`UPDATE outbox_events SET lease_until = now()`)
				taken, err := b.dispatcher(nil, DispatcherConfig{}).claim(t.Context())
				require.NoError(t, err)
				require.Len(t, taken.events, 1)
				return lateResult
			}}
			b.drain(b.dispatcher(frozen, DispatcherConfig{MaxAttempts: 1}))
			assert.Equal(t, Backlog{InFlight: 1}, b.backlog())
		})
	}
}

// Tiny batches, slow confirms and lost publications make claims, settlements and
// appends race. The server's default isolation must make no difference.
func TestRacingDispatchersKeepOrderAndStrandNothing(t *testing.T) {
	b := newBox(t)
	b.exec(`DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_isolation = serializable', current_database()); END $$`)
	b.pool.Reset()

	const aggregates, each = 4, 150
	const endRestsSQL = `BEGIN ISOLATION LEVEL READ COMMITTED;
		UPDATE outbox_events SET due_at = now() WHERE seq IN (SELECT seq FROM outbox_events WHERE due_at > now() FOR UPDATE SKIP LOCKED);
		COMMIT`
	var mu sync.Mutex
	next, random := map[string]int{}, rand.New(rand.NewPCG(1, 2))
	answer := func(message Message) error {
		mu.Lock()
		defer mu.Unlock()
		if random.IntN(20) == 0 {
			return ErrRejected
		}
		aggregate := message.ID[:1]
		assert.Equal(t, fmt.Sprint(aggregate, next[aggregate]), message.ID)
		next[aggregate]++
		return nil
	}
	ctx, stop := context.WithCancel(t.Context())
	var dispatchers sync.WaitGroup
	defer dispatchers.Wait()
	defer stop()
	for range 3 {
		dispatcher := b.dispatcher(&scriptedPublisher{answer: answer}, DispatcherConfig{BatchSize: 5, FirstBackoff: 1, MaxBackoff: 1})
		dispatchers.Go(func() {
			for ctx.Err() == nil {
				dispatcher.lastSweep = time.Time{}
				_, err := dispatcher.pass(ctx)
				assert.NoError(t, err)
				_, _ = b.pool.Exec(ctx, endRestsSQL) // fails only once ctx has ended
			}
		})
	}
	for n := range each {
		b.append(event("a", n), event("b", n), event("c", n), event("d", n))
	}
	require.Eventually(t, func() bool {
		return b.count(`SELECT count(*) FROM outbox_finished, unnest(event_ids)`) == aggregates*each
	}, time.Minute, 10*time.Millisecond)
}

func TestBackoffIsFullyJitteredUnderADoublingCeiling(t *testing.T) {
	for failures, ceiling := range map[int]time.Duration{0: time.Second, 3: 8 * time.Second, 6: time.Minute, 500: time.Minute} {
		waits := make([]time.Duration, 500)
		for i := range waits {
			waits[i] = fullJitter(time.Second, time.Minute, failures)
		}
		assert.Less(t, slices.Min(waits), ceiling/10)
		assert.Greater(t, slices.Max(waits), ceiling*9/10)
		assert.Less(t, slices.Max(waits), ceiling)
	}
}
