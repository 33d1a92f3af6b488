package txretry_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/purchased/purchased/txretry"
	"github.com/purchased/purchased/txretry/txretrytest"
)

func TestLostUpdateIsRetriedOnFreshData(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	var h history

	left, err := txretry.Run(t.Context(), b.Pool, func(ctx context.Context, tx *txretry.Tx) (int, error) {
		left, err := withdraw(ctx, tx)
		if tx.Attempt() == 1 {
			_, rivalErr := b.Exec(ctx, addBalance, 1, -50)
			require.NoError(t, rivalErr)
		}
		return left, err
	}, h.option())

	require.NoError(t, err)
	assert.Equal(t, 40, left)
	assert.Equal(t, 40, b.balance(t, 1))
	assert.Equal(t, []string{"40001", ""}, h.states)
	assert.Equal(t, []txretry.Outcome{txretry.Retried, txretry.Committed}, h.outcomes)
}

func TestWriteSkewFoundAtCommitIsRetried(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	rival, err := b.BeginTx(t.Context(), pgx.TxOptions{IsoLevel: pgx.Serializable})
	require.NoError(t, err)
	defer rival.Rollback(t.Context()) //nolint:errcheck // committed below
	const takeFromTotal = "update account set balance = (select sum(balance) from account) - 150 where id = $1"
	_, err = rival.Exec(t.Context(), takeFromTotal, 2)
	require.NoError(t, err)
	var h history

	_, err = txretry.Run(t.Context(), b.Pool, func(ctx context.Context, tx *txretry.Tx) (any, error) {
		_, err := tx.Exec(ctx, takeFromTotal, 1)
		require.NoError(t, err, "only COMMIT may fail")
		if tx.Attempt() == 1 {
			require.NoError(t, rival.Commit(ctx))
		}
		return nil, nil
	}, h.option())

	require.NoError(t, err)
	assert.Equal(t, []string{"40001", ""}, h.states)
	assert.Equal(t, 0, b.balance(t, 1))
}

func TestDeadlockVictimIsRetried(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	holds := [2]chan struct{}{make(chan struct{}), make(chan struct{})}
	var (
		histories [2]history
		group     errgroup.Group
	)
	for me := range 2 {
		group.Go(func() error {
			_, err := txretry.Run(t.Context(), b.Pool, func(ctx context.Context, tx *txretry.Tx) (any, error) {
				tx.Queue("set local deadlock_timeout = '20ms'")
				tx.Queue(addBalance, 1+me, -1-me)
				if tx.Attempt() == 1 {
					assert.NoError(t, tx.Flush(ctx))
					close(holds[me])
					<-holds[1-me]
				}
				return tx.Exec(ctx, addBalance, 2-me, 1+me)
			}, histories[me].option())
			return err
		})
	}

	require.NoError(t, group.Wait())
	assert.Contains(t, append(histories[0].states, histories[1].states...), "40P01")
	assert.Equal(t, []int{101, 99}, []int{b.balance(t, 1), b.balance(t, 2)})
}

// everyKindOfStatement adds 3 in five statements, and passes each error through handle.
func everyKindOfStatement(handle func(error) error) func(context.Context, *txretry.Tx) (int, error) {
	return func(ctx context.Context, tx *txretry.Tx) (int, error) {
		var before, after int
		tx.Queue(readBalance, 1).QueryRow(func(row pgx.Row) error { return handle(row.Scan(&before)) })
		_, err := tx.Exec(ctx, addBalance, 1, 1)
		if err = handle(err); err != nil {
			return 0, err
		}
		tx.Queue(addBalance, 1, 1)
		if err = handle(tx.QueryRow(ctx, readBalance, 1).Scan(&after)); err != nil {
			return 0, err
		}
		tx.Queue(addBalance, 1, 1)
		return after - before, nil
	}
}

func TestConflictAtAnyStatementIsRetriedWhateverTheClosureMakesOfIt(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	handlers := map[string]func(error) error{
		"returned":  func(err error) error { return err },
		"swallowed": func(error) error { return nil },
		"wrapped":   ifFailed(func(err error) error { return fmt.Errorf("buy: %w", err) }),
		"replaced":  ifFailed(func(error) error { return errors.New("buy failed") }),
	}
	kinds := map[string][]txretrytest.Option{"40001": nil, "40P01": {txretrytest.AsDeadlock()}}
	for state, options := range kinds {
		for position := 1; position <= 6; position++ { // the sixth is COMMIT
			t.Run(fmt.Sprint(state, " at ", position), func(t *testing.T) {
				losing := txretrytest.New(t, b.Pool, append(options, txretrytest.AtStatement(position))...)
				for name, handle := range handlers {
					before := b.balance(t, 1)
					var h history

					seen, err := txretry.Run(t.Context(), losing.Pool, everyKindOfStatement(handle), h.option())

					require.NoError(t, err, name)
					assert.Equal(t, 2, seen, name)
					assert.Equal(t, before+3, b.balance(t, 1), name)
					assert.Equal(t, []string{state, state, ""}, h.states, name)
				}
				assert.Equal(t, 2*len(handlers), losing.Retries())
				assert.EqualValues(t, 1, losing.Stat().NewConnsCount(), "a conflict must not cost a connection")
			})
		}
	}
}

func ifFailed(change func(error) error) func(error) error {
	return func(err error) error {
		if err == nil {
			return nil
		}
		return change(err)
	}
}

func TestRetriesRunOutWithNothingCommitted(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	losing := txretrytest.New(t, b.Pool, txretrytest.Lose(3))
	var h history

	left, err := txretry.Run(t.Context(), losing.Pool, withdraw, txretry.WithMaxAttempts(3), h.option())

	require.ErrorIs(t, err, txretry.ErrRetriesExhausted)
	assert.Equal(t, "40001", sqlState(err))
	assert.True(t, txretry.Transient(err))
	assert.Zero(t, left)
	assert.Equal(t, []txretry.Outcome{txretry.Retried, txretry.Retried, txretry.Exhausted}, h.outcomes)
	b.assertUntouched(t)
}

func TestFiftyRunsFinishOnOneConnection(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	losing := txretrytest.New(t, openPool(t, b.url, 1))
	var group errgroup.Group
	for range 50 {
		group.Go(func() error {
			_, err := txretry.Run(t.Context(), losing.Pool, everyKindOfStatement(func(err error) error { return err }))
			return err
		})
	}

	require.NoError(t, group.Wait())
	assert.Equal(t, 250, b.balance(t, 1))
	assert.Equal(t, 100, losing.Retries())
}

func TestWaitingToRetryHoldsNoConnectionAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	b := newBank(t)
	losing := txretrytest.New(t, openPool(t, b.url, 1))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var group errgroup.Group
	group.Go(func() error {
		_, err := txretry.Run(ctx, losing.Pool, withdraw, txretry.WithBackoff(time.Hour, time.Hour))
		return err
	})
	require.Eventually(t, func() bool { return losing.Retries() == 1 }, patience, poll)

	require.NoError(t, losing.Ping(ctx))
	cancel()

	err := group.Wait()
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, "40001", sqlState(err))
	b.assertUntouched(t)
}
