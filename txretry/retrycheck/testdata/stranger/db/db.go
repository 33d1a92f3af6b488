// Package db has a project's own retry functions, and loops that only look like them.
package db

import (
	"database/sql"
	"errors"
	"iter"
)

var errConflict = errors.New("conflict")

type Store struct{ DB *sql.DB }

type Transactor interface {
	InTx(func(*sql.Tx) error) error
}

func (s *Store) InTx(fn func(*sql.Tx) error) error {
	for {
		if err := s.Once(fn); !errors.Is(err, errConflict) {
			return err
		}
	}
}

func (s *Store) Once(fn func(*sql.Tx) error) error {
	tx, err := s.DB.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := fn(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func Value[T any](s *Store, fn func(*sql.Tx) (T, error)) (value T, err error) {
	err = s.InTx(func(tx *sql.Tx) error {
		value, err = fn(tx)
		return err
	})
	return value, err
}

// Restart retries inside a transaction that the caller has begun.
func Restart(tx *sql.Tx, fn func() error) (err error) {
	for range 3 {
		if err = fn(); err == nil {
			return tx.Commit()
		}
		tx.Exec("rollback to savepoint restart")
	}
	return err
}

func (s *Store) UntilCommitted(fn func(*sql.Tx)) {
	for {
		tx, _ := s.DB.Begin()
		fn(tx)
		if tx.Commit() == nil {
			return
		}
	}
}

func WithReset(s *Store, fn func(*sql.Tx) error, reset func()) error {
	return s.InTx(func(tx *sql.Tx) error {
		reset()
		return fn(tx)
	})
}

func Recursive(fn func() error) error {
	err := fn()
	if errors.Is(err, errConflict) {
		return Recursive(fn)
	}
	return err
}

func NoRetry(fn func() error) error { return Ranging(func(yield func(int) bool) { yield(1) }, fn) }

func Ranging(attempts iter.Seq[int], fn func() error) (err error) {
	for range attempts {
		if err = fn(); err == nil {
			break
		}
	}
	return err
}

func (s *Store) EachShard(fn func(*sql.Tx) error) error {
	for range 8 {
		if err := s.Once(fn); err != nil {
			return err
		}
	}
	return nil
}

func Poll(fn func() error) {
	for {
		if err := fn(); err != nil {
			println(err)
		}
	}
}
