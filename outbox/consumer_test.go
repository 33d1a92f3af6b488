package outbox

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/storable"
	"github.com/purchased/purchased/txretry"
	"github.com/purchased/purchased/txretry/txretrytest"
)

func recordEffects(_ context.Context, tx *txretry.Tx, events []Event) error {
	for _, event := range events {
		if event.ID == "crash0" {
			panic("bad event")
		}
		tx.Queue(`INSERT INTO effects VALUES ($1)`, event.ID)
	}
	return nil
}

func (b box) consumer(name string) *Consumer {
	b.exec(`CREATE TABLE IF NOT EXISTS effects (id text CONSTRAINT picky CHECK (id <> 'poison0'))`)
	return &Consumer{Name: name, Pool: b.pool, Handle: recordEffects, Logger: quiet}
}

func (b box) message(aggregate string) Message {
	message, err := event(aggregate, 0).encode("/test")
	require.NoError(b, err)
	return message
}

func TestCopiesAndRetriesHaveOneEffectForEachConsumer(t *testing.T) {
	b := newBox(t)
	losing := txretrytest.New(t, b.pool)
	copies := []Message{b.message("a"), b.message("b"), b.message("a")}
	var competing sync.WaitGroup
	for _, name := range []string{"mail", "mail", "mail", "sales"} {
		consumer := b.consumer(name)
		consumer.Pool = losing.Pool
		competing.Go(func() { assert.NoError(t, consumer.handle(t.Context(), copies)) })
	}
	competing.Wait()
	assert.Equal(t, 4, b.count(`SELECT count(*) FROM effects`))
	assert.Equal(t, 8, losing.Retries())
}

func TestPruningCannotLetAnEffectHappenTwice(t *testing.T) {
	b := newBox(t)
	consumer := b.consumer("mail")
	dispatcher := b.dispatcher(&scriptedPublisher{answer: func(message Message) error {
		return consumer.handle(t.Context(), []Message{message})
	}}, DispatcherConfig{})
	b.append(event("a", 0), event("b", 10), event("c", 10), event("recent", 0))
	b.drain(dispatcher)
	b.exec(`UPDATE outbox_finished SET finished_at = now() - interval '2 hours' WHERE event_ids <> '{recent0}'`)

	for _, want := range []int64{2, 1, 0} {
		pruned, err := Prune(t.Context(), b.pool, time.Hour, 2)
		require.NoError(t, err)
		assert.Equal(t, want, pruned)
	}
	b.append(event("a", 0))
	b.drain(dispatcher)
	assert.Equal(t, Backlog{}, b.backlog())
	assert.Equal(t, 4, b.count(`SELECT count(*) FROM effects`))
}

func TestBadMessagesAreParkedOnceAndTheirNeighboursGoOn(t *testing.T) {
	b := newBox(t)
	consumer := b.consumer("mail")
	cutOff := b.message("cut")
	cutOff.Body = cutOff.Body[:20]
	batch := []Message{b.message("a"), {Body: []byte("\x00\xff")}, b.message("poison"), {}, cutOff, b.message("crash"), b.message("b")}
	for range 2 {
		require.NoError(t, consumer.handle(t.Context(), batch))
	}
	assert.Equal(t, 2, b.count(`SELECT count(*) FROM effects`))
	assert.Equal(t, Backlog{Dead: 5}, b.backlog())
	assert.Contains(t, b.deadLetters()[1].Error, "picky")

	b.exec(`ALTER TABLE effects DROP CONSTRAINT picky`)
	_, err := Redrive(t.Context(), b.pool, AllLetters(), "")
	require.NoError(t, err)
	_, err = consumer.handleRedriven(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 3, b.count(`SELECT count(*) FROM effects`))
	assert.Equal(t, 4, b.count(`SELECT count(*) FROM outbox_parked WHERE NOT redriven`), "what still fails is parked again")
	assert.Equal(t, 4, b.count(`SELECT count(*) FROM outbox_parked`))
}

func FuzzDecodeMessage(f *testing.F) {
	good, _ := event("a", 0).encode("/test")
	f.Add(good.Body)
	f.Add([]byte(`{"specversion":"1.0","id":"a\u0000","type":"t","data":null}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		decoded, err := Message{Body: body}.decode()
		if err != nil {
			return
		}
		for _, text := range []string{decoded.ID, decoded.Type, decoded.Aggregate} {
			require.Equal(t, storable.Text(text), text, "this could not be marked or parked")
		}
	})
}
