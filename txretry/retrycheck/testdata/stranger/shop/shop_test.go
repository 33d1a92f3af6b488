package shop

import (
	"database/sql"

	"example.com/stranger/db"
)

func leftOutByDefault(s *db.Store, calls int) {
	s.InTx(func(*sql.Tx) error { calls++; return nil })
}
