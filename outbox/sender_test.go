package outbox

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sendAll makes every call that is due, and then ends all backoffs.
func (b box) sendAll(sender *Sender) {
	for found := true; found; {
		found, _ = sender.sendNext(b.Context())
	}
	b.exec(`UPDATE outbox_jobs SET due_at = now()`)
}

func TestANeighboursFailureNeverRepeatsASend(t *testing.T) {
	b := newBox(t)
	calls := map[string]int{}
	sender := &Sender{Consumer: Consumer{Name: "hook", Pool: b.pool, Logger: quiet}, MaxAttempts: 3, SendTimeout: 50 * time.Millisecond}
	sender.Send = func(ctx context.Context, job Job) error {
		calls[job.Key]++
		switch job.Aggregate {
		case "bad":
			return fmt.Errorf("no such address: %w", ErrGiveUp)
		case "flaky":
			return errors.New("busy")
		case "slow":
			<-ctx.Done()
			return ctx.Err()
		case "crash":
			panic("bad event")
		case "away":
			if calls[job.Key] < 6 {
				return ErrTryLater
			}
		case "nobody":
			return ErrUnwanted
		}
		return nil
	}
	want := map[string]struct {
		calls int
		place Place
	}{
		"good": {1, Applied}, "bad": {1, Parked}, "flaky": {3, Parked}, "slow": {3, Parked},
		"crash": {3, Parked}, "away": {6, Applied}, "nobody": {1, Unwanted},
	}
	var events []Event
	for name := range want {
		events = append(events, event(name, 0))
	}
	_, err := sender.Apply(t.Context(), append(events, events...))
	require.NoError(t, err)
	for range 4 {
		b.sendAll(sender)
	}
	for name, want := range want {
		assert.Equal(t, want.calls, calls["hook:"+name+"0"], name)
		journey, err := Follow(t.Context(), b.pool, name, name+"0", nil, "hook")
		require.NoError(t, err)
		assert.Equal(t, want.place, journey.Effects[0].Place, name)
	}
}

func TestAFailedSendWaitsAndANewOneDoesNotWhateverTheClock(t *testing.T) {
	b := newBox(t)
	var sent []string
	sender := &Sender{Consumer: Consumer{Name: "hook", Pool: b.pool, Logger: quiet}, FirstBackoff: time.Hour}
	sender.Send = func(_ context.Context, job Job) error {
		sent = append(sent, job.ID)
		return assert.AnError
	}
	_, err := sender.Apply(t.Context(), []Event{event("a", 0)})
	require.NoError(t, err)
	b.exec(`UPDATE outbox_jobs SET due_at = now() + interval '10 minutes'`)
	for range 2 {
		_, err := sender.sendNext(t.Context())
		require.NoError(t, err)
	}
	assert.Equal(t, []string{"a0"}, sent)
}
