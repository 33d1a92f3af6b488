// Package columns turns rows into one array for each column, which is how a
// statement takes many rows through unnest.
package columns

import (
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/purchased/purchased/txretry"
)

const typicalRows = 32

// A Table collects rows that all have the same columns in the same order.
type Table struct {
	columns []any // each a pointer to a slice
	next    int
}

// Row begins a row. Add its values with the other methods.
func (t *Table) Row() *Table {
	t.next = 0
	return t
}

// Text adds a value to a text[] column.
func (t *Table) Text(value string) *Table { return add(t, value) }

// Int adds a value to a bigint[] column.
func (t *Table) Int(value int64) *Table { return add(t, value) }

// Bool adds a value to a boolean[] column.
func (t *Table) Bool(value bool) *Table { return add(t, value) }

// UUID adds a value to a uuid[] column. All zeros is NULL.
func (t *Table) UUID(value [16]byte) *Table {
	return add(t, pgtype.UUID{Bytes: value, Valid: value != [16]byte{}})
}

// Time adds a value to a timestamptz[] column. The zero time is NULL.
func (t *Table) Time(value time.Time) *Table {
	return add(t, pgtype.Timestamptz{Time: value, Valid: !value.IsZero()})
}

// TID adds a value to a tid[] column.
func (t *Table) TID(value pgtype.TID) *Table { return add(t, value) }

func add[T any](t *Table, value T) *Table {
	if t.next == len(t.columns) {
		t.columns = append(t.columns, new(make(pgtype.FlatArray[T], 0, typicalRows)))
	}
	column := t.columns[t.next].(*pgtype.FlatArray[T])
	*column = append(*column, value)
	t.next++
	return t
}

// Args returns one argument for each column, or none if there are no rows.
func (t *Table) Args() []any { return t.columns }

// Queue queues sql with the columns and then more as its arguments, unless there are no rows.
func (t *Table) Queue(tx *txretry.Tx, sql string, more ...any) {
	if len(t.columns) > 0 {
		tx.Queue(sql, append(t.columns, more...)...)
	}
}
