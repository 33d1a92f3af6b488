package e2e

import (
	"encoding/json"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

type listedLetter struct {
	ID                         int
	Consumer, Aggregate, Error string
	Attempts, Waiting          int
	EventID                    string `json:"event_id"`
}

// awaitLetters waits until `purchased outbox dead` lists this many.
func (s *scene) awaitLetters(count int) (letters []listedLetter) {
	s.t.Helper()
	harness.Await(s.t, "the dead letters are counted", func() bool { return s.shop.Get("/outbox").Text("dead") == strconv.Itoa(count) })
	require.NoError(s.t, json.Unmarshal([]byte(s.shop.Run("outbox", "dead", "--json").Stdout), &letters))
	require.Len(s.t, letters, count)
	return letters
}

func (s *scene) actOnLetters(args ...string) {
	s.t.Helper()
	result := s.shop.Run(append([]string{"outbox"}, args...)...)
	require.Zero(s.t, result.ExitCode, result.Stderr)
}

func TestGarbageInAQueueIsParkedAndItsNeighboursGoOn(t *testing.T) {
	t.Parallel()
	s := queueUp(t, "alice")
	garbage := [][]byte{
		nil, []byte("\x00\xff not JSON"), []byte(`{"specversion":"1.0","id":`),
		[]byte(`{"specversion":"1.0","id":"x","type":"purchase.completed","data":{"quantity":"many"}}`),
	}
	for _, queue := range ownQueues {
		s.Enqueue(queue, garbage...)
	}
	s.buy("alice", "bob")
	s.Start(consumersOnly)
	s.AwaitEffects()

	for _, letter := range s.awaitLetters(len(ownQueues) * len(garbage)) {
		assert.NotEmpty(t, letter.Consumer)
		assert.NotEmpty(t, letter.Error)
	}
	s.actOnLetters("skip", "--all", "--reason", "not ours")
	s.crowd.Verify()
}

func TestParkedMessageRedrivenTwiceHasOneEffect(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	broken := s.SetTrap(harness.Snare{On: "INSERT ON mailbox", When: "NEW.user_id = 'alice'", Raise: harness.PlainError})
	s.buy("alice", "bob")
	letter := s.awaitLetters(1)[0]
	assert.Equal(t, "mail", letter.Consumer)
	assert.Contains(t, letter.Error, "caught in a trap")
	assert.Contains(t, s.shop.Log(), "OUTBOX_DEAD_LETTER")
	id := strconv.Itoa(letter.ID)

	s.actOnLetters("redrive", id)
	assert.Equal(t, 2, s.awaitLetters(1)[0].Attempts, "redriven before the cure, it is parked again")
	broken.Disarm()
	s.actOnLetters("redrive", id)
	assert.NotZero(t, s.shop.Run("outbox", "redrive", id).ExitCode, "it is no dead letter any more")
	s.crowd.Verify()
}

func TestDeadEventHoldsBackOnlyItsUserUntilRedrivenOrSkipped(t *testing.T) {
	t.Parallel()
	s := newScene(t, noDispatcher)
	s.fund("carol")
	s.buy("alice", "bob")
	s.Exec(`UPDATE outbox_events SET data = data || '}' WHERE type = 'purchase.completed'`)
	s.buy("alice", "alice", "bob", "carol")
	dispatcher := s.Start(dispatcherOnly, "--outbox-max-attempts=2", "--outbox-first-backoff=10ms")

	letters := s.awaitLetters(2)
	for i, want := range []listedLetter{{Aggregate: "alice", Attempts: 2, Waiting: 2}, {Aggregate: "bob", Attempts: 2, Waiting: 1}} {
		assert.Contains(t, letters[i].Error, "message rejected")
		want.ID, want.EventID, want.Error = letters[i].ID, letters[i].EventID, letters[i].Error
		assert.Equal(t, want, letters[i])
	}
	s.awaitRows(1, "mailbox")
	assert.Len(t, s.shop.Mail("carol"), 1)

	s.Exec(`UPDATE outbox_events SET data = left(data, -1) WHERE aggregate = 'alice' AND status = 'DEAD'`)
	s.actOnLetters("redrive", strconv.Itoa(letters[0].ID))
	s.actOnLetters("skip", strconv.Itoa(letters[1].ID), "--reason", "beyond help")
	s.awaitRows(5, "mailbox")
	s.awaitRows(2, "effect_gaps WHERE skipped")
	assert.Contains(t, s.shop.Get("/purchases/"+letters[1].EventID+"/trail").Body, `"state":"skipped"`)
	assert.Len(t, s.shop.Mail("alice"), 3)
	assert.Len(t, s.shop.Mail("bob"), 1, "the skipped event has no mail, and the one behind it has")
	assert.Contains(t, dispatcher.Log(), "OUTBOX_DEAD_LETTER")

	type action struct{ Action, Reason string }
	assert.Equal(t, []action{{"skip", "beyond help"}, {"redrive", ""}}, harness.List[action](s.shop.Client, "/outbox/actions"))
}
