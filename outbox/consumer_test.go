package outbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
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

func (c *Consumer) handleAll(ctx context.Context, messages []Message) error {
	_, err := c.handle(ctx, messages)
	return err
}

func (b box) message(aggregate string) Message {
	message, err := event(aggregate, 0).Encode("/test")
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
		competing.Go(func() { assert.NoError(t, consumer.handleAll(t.Context(), copies)) })
	}
	competing.Wait()
	assert.Equal(t, 4, b.count(`SELECT count(*) FROM effects`))
	assert.Equal(t, 8, losing.Retries())
}

func TestPruningCannotLetAnEffectHappenTwice(t *testing.T) {
	b := newBox(t)
	consumer := b.consumer("mail")
	dispatcher := b.dispatcher(&scriptedPublisher{answer: func(message Message) error {
		return consumer.handleAll(t.Context(), []Message{message})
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
		require.NoError(t, consumer.handleAll(t.Context(), batch))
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

func TestAHandlersOwnErrorIsNoOutageWhateverItsType(t *testing.T) {
	b := newBox(t)
	consumer := b.consumer("mail")
	_, _, portErr := net.SplitHostPort("no port")
	_, urlErr := url.Parse(portErr.Error() + "%")
	for i, own := range []error{portErr, urlErr, io.EOF, context.DeadlineExceeded} {
		consumer.Handle = func(context.Context, *txretry.Tx, []Event) error { return own }
		require.NoError(t, consumer.handleAll(t.Context(), []Message{b.message(fmt.Sprint(i))}), own)
		assert.Equal(t, own.Error(), b.deadLetters()[i].Error)
	}
}

func TestASlowHandlerGetsThroughABacklog(t *testing.T) {
	b := newBox(t)
	consumer := b.consumer("mail")
	consumer.Timeout = 500 * time.Millisecond
	consumer.Handle = func(ctx context.Context, tx *txretry.Tx, events []Event) error {
		if len(events) > 30 {
			<-ctx.Done()
		}
		return recordEffects(ctx, tx, events)
	}
	var backlog []Message
	for n := range 40 {
		backlog = append(backlog, b.message(fmt.Sprint(n, "-")))
	}
	ctx, giveUp := context.WithTimeout(t.Context(), time.Minute)
	defer giveUp()
	require.NoError(t, consumer.handlePatiently(ctx, backlog))
	assert.Equal(t, len(backlog), b.count(`SELECT count(*) FROM effects`))
	assert.Empty(t, b.deadLetters())
}

func TestOnlyAnAdmittedEventHasAnEffectOrAMarker(t *testing.T) {
	b := newBox(t)
	consumer := b.consumer("mail")
	consumer.Screen = func(context.Context, *txretry.Tx, []Event) ([]Verdict, error) {
		return []Verdict{Admitted, Duplicate, Foreign, Ignored}, nil
	}
	var batch Batch
	consumer.Observe = func(_ context.Context, observed Batch) { batch = observed }
	applied, err := consumer.Apply(t.Context(), []Event{event("a", 0), event("b", 0), event("c", 0), event("d", 0)})
	require.NoError(t, err)
	assert.Equal(t, []int{1, 1}, []int{applied, batch.Duplicates})
	assert.Equal(t, []string{"c0"}, idsOf(batch.Foreign))
	assert.Equal(t, 1, b.count(`SELECT count(*) FROM effects FULL JOIN outbox_handled ON id = event_id`))
}

func TestLocateKnowsEveryPlace(t *testing.T) {
	b := newBox(t)
	consumer := b.consumer("mail")
	b.append(event("line", 0), event("dead", 0), event("dead", 1), event("queued", 0))
	b.exec(`UPDATE outbox_events SET status = 'DEAD' WHERE event_id = 'dead0'; UPDATE outbox_events SET queued = true WHERE event_id = 'queued0'`)
	require.NoError(t, consumer.handleAll(t.Context(), []Message{b.message("done"), b.message("poison"), b.message("crash")}))
	_, err := Skip(t.Context(), b.pool, OneLetter(b.deadLetters()[1].ID).By("kim"), "hopeless")
	require.NoError(t, err)

	events := []Event{event("line", 0), event("dead", 1), event("queued", 0), event("gone", 0), event("done", 0), event("poison", 0), event("crash", 0)}
	found, err := Locate(t.Context(), b.pool, "mail", events)
	require.NoError(t, err)
	for i, want := range []Place{InOutbox, HeldBack, WithBroker, WithBroker, Applied, Parked, Abandoned} {
		assert.Equal(t, want, found[i].Place, events[i].ID)
	}
	assert.Equal(t, []string{"kim", "hopeless"}, []string{found[6].SkippedBy, found[6].SkipReason})
}

func FuzzDecodeMessage(f *testing.F) {
	good, _ := event("a", 0).Encode("/test")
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
