package feed_test

import (
	"crypto/rand"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/database"
	"github.com/purchased/purchased/internal/feed"
	"github.com/purchased/purchased/internal/testenv"
	"github.com/purchased/purchased/migrations"
	"github.com/purchased/purchased/purchase"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type shop struct {
	*testing.T
	pool   *pgxpool.Pool
	shop   *purchase.Shop
	cursor feed.Cursor
}

func newShop(t *testing.T) *shop {
	t.Parallel()
	pool, err := database.Open(t.Context(), testenv.DatabaseURL(t), 8)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	require.NoError(t, migrations.Apply(t.Context(), pool))
	return &shop{T: t, pool: pool, shop: purchase.NewShop(pool, pool, purchase.Config{Writers: 2})}
}

// give makes an operation of several ledger rows.
func (s *shop) give(user purchase.UserID) string {
	goods := purchase.Goods{Currencies: map[purchase.Currency]purchase.Amount{"gold": 1, "gems": 2, "dust": 3}}
	outcome, err := s.shop.Submit(s.Context(), purchase.Request{User: user, Key: purchase.Key(rand.Text()), Command: purchase.Exchange{Give: goods}})
	require.NoError(s, err)
	return outcome.Operation.ID.String()
}

// readOn numbers what it can, and returns the ids that follow the cursor.
func (s *shop) readOn(pageSize int) (ids []string) {
	_, err := feed.Number(s.Context(), s.pool)
	require.NoError(s, err)
	for {
		events, next, err := feed.Read(s.Context(), s.pool, s.cursor, pageSize)
		require.NoError(s, err)
		for _, event := range events {
			ids = append(ids, event.ID)
		}
		if s.cursor = next; len(events) < pageSize {
			return ids
		}
	}
}

// byHand writes a credit as a transaction of the shop does, or as format 1 did.
func (s *shop) byHand(tx pgx.Tx, at time.Time, format int) string {
	series := purchase.NewIDSeries(at)
	id := series.Next()
	_, err := tx.Exec(s.Context(), `
		WITH recorded AS (INSERT INTO ledger_commits (first_entry, last_entry) SELECT $1, $1 WHERE $3 > 1)
		INSERT INTO ledger (entry_id, seq, created_at, amount, balance, quantity, kind, attempts, user_id, currency, item_id, campaign_id, reason, trace_id, actor)
		VALUES ($1, 1, $2, 1, 1, 0, 'credit', 1, 'hand', 'gold', '', '', '', '', CASE WHEN $3 > 1 THEN 'service' ELSE '' END)`, id, at, format)
	require.NoError(s, err)
	return id.String()
}

func (s *shop) begin() pgx.Tx {
	tx, err := s.pool.Begin(s.Context())
	require.NoError(s, err)
	s.Cleanup(func() { _ = tx.Rollback(s.Context()) })
	_, err = tx.Exec(s.Context(), `SET LOCAL idle_in_transaction_session_timeout = 0`)
	require.NoError(s, err)
	return tx
}

func TestAHeldCommitIsNeitherSkippedNorWaitedFor(t *testing.T) {
	s := newShop(t)
	held := s.begin()
	slow := s.byHand(held, time.Now(), 2)
	assert.Equal(t, []string{s.give("alice")}, s.readOn(10))
	require.NoError(t, held.Commit(t.Context()))
	assert.Equal(t, []string{slow}, s.readOn(10))
	assert.Empty(t, s.readOn(10))
}

func TestHistoryComesFirstAndOnceThoughTheClockStepsBackIntoIt(t *testing.T) {
	s := newShop(t)
	tx, began := s.begin(), time.Now().Add(-time.Hour)
	var want []string
	for n := range 5 {
		want = append(want, s.byHand(tx, began.Add(time.Duration(n)*time.Minute), 1))
	}
	_, err := tx.Exec(t.Context(), `INSERT INTO feed VALUES (0, $1, $2)`, want[0], want[4])
	require.NoError(t, err)
	want = append(want, s.byHand(tx, began.Add(90*time.Second), 2))
	require.NoError(t, tx.Commit(t.Context()))
	want = append(want, s.give("alice"))
	for _, pageSize := range []int{1, 2, 100} {
		s.cursor = feed.Cursor{}
		assert.Equal(t, want, s.readOn(pageSize))
	}
}

func TestReadersBesideWritersGetEachEventOnceAndEachUsersInOrder(t *testing.T) {
	s := newShop(t)
	const users, each = 8, 15
	made := make([][]string, users)
	var writers sync.WaitGroup
	for user := range users {
		writers.Go(func() {
			for range each {
				made[user] = append(made[user], s.give(purchase.UserID(fmt.Sprint(user))))
				_, err := feed.Number(t.Context(), s.pool)
				assert.NoError(t, err)
			}
		})
	}
	places := map[string]int{}
	for read := 0; read < users*each && !t.Failed(); {
		for _, id := range s.readOn(3) {
			read++
			places[id] = read
		}
	}
	writers.Wait()
	assert.Len(t, places, users*each)
	for _, ids := range made {
		var order []int
		for _, id := range ids {
			order = append(order, places[id])
		}
		assert.IsIncreasing(t, order)
	}
}

func TestACursorFromBeforeARestoreIsRefused(t *testing.T) {
	s := newShop(t)
	s.give("alice")
	s.readOn(10)
	_, err := s.pool.Exec(t.Context(), `DELETE FROM feed`)
	require.NoError(t, err)
	s.give("alice")
	_, err = feed.Number(t.Context(), s.pool)
	require.NoError(t, err)
	_, _, err = feed.Read(t.Context(), s.pool, s.cursor, 10)
	assert.ErrorContains(t, err, "restored")
}
