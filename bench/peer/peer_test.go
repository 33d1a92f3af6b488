package main

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// The workloads take only the happy path. A peer that had no other would be no fair one.
func TestPeerKeepsTheContract(t *testing.T) {
	const token = "a-token-for-the-peer-test"
	ctx, s := t.Context(), settings{DatabaseURL: testenv.DatabaseURL(t), Plans: "auto"}
	pool, err := s.open(ctx, 4, "on")
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	require.NoError(t, s.migrate(ctx))
	_, err = pool.Exec(ctx, `
		INSERT INTO items (item_id, name, price, currency, active, stock) VALUES ('sword', 'Sword', 10, 'gold', true, 1), ('ring', 'Ring', 99, 'gold', true, NULL);
		INSERT INTO wallets (user_id, currency, balance) VALUES ('ann', 'gold', 50)`)
	require.NoError(t, err)
	tokens, err := access.NewTokens([]string{token}, []string{"operator-" + token})
	require.NoError(t, err)
	handler := newHandler(&shop{pool: pool, isolation: pgx.ReadCommitted, enqueue: applyTwice}, tokens)
	buy := func(token, key, user, item string) *httptest.ResponseRecorder {
		request := httptest.NewRequest(http.MethodPost, "/purchase", strings.NewReader(`{"user_id":"`+user+`","item_id":"`+item+`"}`))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Idempotency-Key": {key}}
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, request)
		return answer
	}

	first, again := buy(token, "1", "ann", "sword"), buy(token, "1", "ann", "sword")
	require.Equal(t, http.StatusCreated, first.Code, first.Body.String())
	require.Equal(t, first.Body.String(), again.Body.String())
	require.Equal(t, "true", again.Header().Get("Idempotent-Replayed"))
	require.Equal(t, http.StatusUnprocessableEntity, buy(token, "1", "ann", "ring").Code)
	require.Equal(t, http.StatusUnauthorized, buy("wrong", "2", "ann", "ring").Code)
	require.Equal(t, http.StatusNotFound, buy(token, "2", "ann", "cloak").Code)
	require.Contains(t, buy(token, "2", "ann", "sword").Body.String(), "sold_out")
	require.Contains(t, buy(token, "3", "ann", "ring").Body.String(), "insufficient_funds")
	require.Contains(t, buy(token, "3", "nobody", "ring").Body.String(), "insufficient_funds")
	_, err = pool.Exec(ctx, `UPDATE wallets SET balance = balance + 100`)
	require.NoError(t, err)
	require.Contains(t, buy(token, "3", "ann", "ring").Body.String(), "insufficient_funds", "a refusal is pinned")

	var books []int
	require.NoError(t, pool.QueryRow(ctx, `SELECT ARRAY[(SELECT balance FROM wallets), (SELECT sum(quantity) FROM inventory),
		(SELECT count(*) FROM ledger), (SELECT count(*) FROM mailbox), (SELECT sum(purchases) FROM sales_daily)]::bigint[]`).Scan(&books))
	require.Equal(t, []int{140, 1, 1, 1, 1}, books)

	_, err = pool.Exec(ctx, `INSERT INTO items (item_id, name, price, currency, active, contents)
		VALUES ('kit', 'Kit', 40, 'gold', true, '{"items": {"sword": 1, "ring": 2, "rope": 3}}')`)
	require.NoError(t, err)
	first, again = buy(token, "4", "ann", "kit"), buy(token, "4", "ann", "kit")
	require.Equal(t, http.StatusCreated, first.Code, first.Body.String())
	require.Equal(t, first.Body.String(), again.Body.String())
	require.NoError(t, pool.QueryRow(ctx, `SELECT ARRAY[(SELECT balance FROM wallets), (SELECT sum(quantity) FROM inventory),
		(SELECT sum(quantity) FROM ledger), (SELECT sum(amount) FROM ledger)]::bigint[]`).Scan(&books))
	require.Equal(t, []int{100, 7, 7, -50}, books)
}

// applyTwice stands for a queue that delivers a job again.
func applyTwice(ctx context.Context, tx pgx.Tx, sold sale) error {
	statement, arguments := sold.mailAndCount()
	_, first := tx.Exec(ctx, statement, arguments...)
	_, second := tx.Exec(ctx, statement, arguments...)
	return errors.Join(first, second)
}
