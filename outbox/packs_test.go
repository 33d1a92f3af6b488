package outbox

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/txretry"
)

func (b box) appendPacked(events ...Event) {
	b.Helper()
	_, err := txretry.Run(b.Context(), b.pool, func(_ context.Context, tx *txretry.Tx) (struct{}, error) {
		return struct{}{}, AppendPacked(tx, events...)
	})
	require.NoError(b, err)
}

func run(aggregate string, first, length int) (events []Event) {
	for n := range length {
		events = append(events, event(aggregate, first+n))
	}
	return events
}

func TestAPackIsOneRowAndLooksLikeItsEvents(t *testing.T) {
	b := newBox(t)
	events := slices.Concat(run("a", 0, 4), run("b", 0, 4))
	events[1].Time, events[1].TraceParent, events[1].Data = time.Unix(7, 0).UTC(), "trace", []byte(`"é"`)
	b.appendPacked(events...)
	assert.Equal(t, 1, b.count(`SELECT count(*) FROM outbox_events`))
	assert.Equal(t, Backlog{Pending: 8}, b.backlog())
	due, err := CountDue(t.Context(), b.pool, 100)
	require.NoError(t, err)
	assert.Equal(t, 8, due)
	found, err := Locate(t.Context(), b.pool, "mail", []Event{events[7], event("a", 9)})
	require.NoError(t, err)
	assert.Equal(t, []Place{InOutbox, WithBroker}, []Place{found[0].Place, found[1].Place})

	received := map[string]Event{}
	publisher := &scriptedPublisher{answer: func(message Message) (err error) {
		received[message.ID], err = message.decode()
		return err
	}}
	for _, want := range []Status{Pending, Published} {
		journey, err := Follow(t.Context(), b.pool, "a", "a1", nil)
		require.NoError(t, err)
		require.Len(t, journey.Sendings, 1)
		assert.Equal(t, want, journey.Sendings[0].Status)
		b.drain(b.dispatcher(publisher, DispatcherConfig{}))
	}
	assert.Equal(t, events[1], received["a1"])
	assert.False(t, received["a0"].Time.IsZero())
	assert.Len(t, publisher.confirmed, 8)
	assert.Equal(t, Backlog{}, b.backlog())
}

func TestAFaultInAPackHoldsBackOnlyItsAggregate(t *testing.T) {
	b := newBox(t)
	b.appendPacked(slices.Concat(run("a", 0, 4), run("b", 0, 4))...)
	publisher := failing("a1", ErrRejected)
	dispatcher := b.dispatcher(publisher, DispatcherConfig{MaxAttempts: 1})
	b.drain(dispatcher)
	b.appendPacked(slices.Concat(run("a", 4, 4), run("b", 4, 4))...)
	b.hurry()
	b.drain(dispatcher)
	assert.Equal(t, append([]string{"a0"}, idsOf(run("b", 0, 8))...), publisher.confirmed)
	assert.EqualValues(t, 6, b.deadLetters()[0].Waiting)

	publisher.answer, publisher.confirmed = nil, nil
	_, err := Redrive(t.Context(), b.pool, AllLetters(), "")
	require.NoError(t, err)
	b.drain(dispatcher)
	assert.Equal(t, idsOf(run("a", 1, 7)), publisher.confirmed)
}

func TestAPackInFlightElsewhereHoldsBackOnlyItsFollowers(t *testing.T) {
	b := newBox(t)
	b.appendPacked(slices.Concat(run("a", 0, 4), run("b", 0, 4))...)
	second := &scriptedPublisher{}
	first := &scriptedPublisher{answer: func(message Message) error {
		if message.ID == "a0" {
			b.append(event("a", 4))
			b.appendPacked(slices.Concat(run("b", 4, 4), run("c", 0, 4))...)
			b.drain(b.dispatcher(second, DispatcherConfig{}))
		}
		return nil
	}}
	b.drain(b.dispatcher(first, DispatcherConfig{}))
	assert.Equal(t, idsOf(run("c", 0, 4)), second.confirmed)
	assert.ElementsMatch(t, idsOf(slices.Concat(run("a", 0, 5), run("b", 0, 8))), first.confirmed)
}
