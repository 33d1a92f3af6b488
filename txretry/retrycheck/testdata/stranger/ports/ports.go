// Package ports does not import the retry loop behind its interface.
package ports

import (
	"database/sql"
	"os"
)

type Store interface {
	InTx(func(*sql.Tx) error) error
	Once(func(*sql.Tx) error) error
}

func remove(s Store) {
	s.InTx(func(*sql.Tx) error { return os.Remove("") })
	s.Once(func(*sql.Tx) error { return os.Remove("") })
}
