package e2e

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

// A feedReader is another service that follows GET /events.
type feedReader struct {
	cursor string
	events []json.RawMessage
}

// readOn reads to the end of the feed, or until the shop cannot answer.
func (r *feedReader) readOn(client *harness.Client) {
	for {
		answer := client.Get("/events?limit=500&cursor=" + r.cursor)
		if answer.Status == http.StatusServiceUnavailable {
			return
		}
		var page struct {
			Data []json.RawMessage
			Next string `json:"next_cursor"`
		}
		answer.Expect(http.StatusOK).Decode(&page)
		if r.cursor, r.events = page.Next, append(r.events, page.Data...); len(page.Data) == 0 {
			return
		}
	}
}

// requireComplete holds if the reader gets each operation of a shop at rest once, and each user's in order.
func (r *feedReader) requireComplete(t *testing.T, system *harness.System, client *harness.Client) {
	t.Helper()
	// A reward of format 1 is several rows that nothing links.
	operations := system.Count(`
		SELECT count(DISTINCT CASE kind WHEN 'reward' THEN campaign_id || ' ' || user_id ELSE entry_id::text END) FROM ledger WHERE operation_id IS NULL`)
	harness.Await(t, "the feed has every operation", func() bool {
		r.readOn(client)
		return len(r.events) >= operations
	})
	ids, sequences := map[string]bool{}, map[string]int64{}
	for _, body := range r.events {
		var event struct {
			ID, Subject string
			Data        struct{ Sequence int64 }
		}
		require.NoError(t, json.Unmarshal(body, &event))
		require.False(t, ids[event.ID], "%s is in the feed twice", event.ID)
		require.Greater(t, event.Data.Sequence, sequences[event.Subject], "the order of %s", event.Subject)
		ids[event.ID], sequences[event.Subject] = true, event.Data.Sequence
	}
	require.Len(t, ids, operations)
}

func TestTheFeedHasAReleasedShopsHistoryAndNeedsNoBroker(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	system.LoadRelease(harness.FirstRelease)
	s := sceneOn(t, system, apiOnly)
	var reader feedReader
	reader.requireComplete(t, system, s.shop.Client)

	s.buy("alice")
	reader.requireComplete(t, system, s.shop.Client)
	s.Start(dispatcherOnly)
	// The tap drops what arrives just after its marker, so it is read only once the event is there.
	s.awaitRows(0, "outbox_events WHERE aggregate = 'alice'")
	var published []byte
	harness.Await(t, "the purchase is published", func() bool {
		for _, event := range s.crowd.Tap.Events() {
			if event.User == "alice" {
				published = event.Body
			}
		}
		return published != nil
	})
	assert.JSONEq(t, string(published), string(reader.events[len(reader.events)-1]))
	s.shop.Get("/events?cursor=x"+reader.cursor).ExpectProblem(http.StatusBadRequest, "invalid_request")
}
