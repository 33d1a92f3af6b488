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
	columns []any // each a *column
	next    int
}

// Row begins a row. Add its values with the other methods.
func (t *Table) Row() *Table {
	t.next = 0
	return t
}

// Text adds a value to a text[] column.
func (t *Table) Text(value string) *Table { return add(t, pgtype.Text{String: value, Valid: true}) }

// Int adds a value to a bigint[] column.
func (t *Table) Int(value int64) *Table { return add(t, pgtype.Int8{Int64: value, Valid: true}) }

// Bool adds a value to a boolean[] column.
func (t *Table) Bool(value bool) *Table { return add(t, pgtype.Bool{Bool: value, Valid: true}) }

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

// A column gives pgx pointers to its values, which spares it a copy of each on the heap.
type column[T any] struct{ pgtype.FlatArray[T] }

func (c *column[T]) Index(i int) any { return &c.FlatArray[i] }
func (c *column[T]) IndexType() any  { return new(T) }

func add[T any](t *Table, value T) *Table {
	if t.next == len(t.columns) {
		t.columns = append(t.columns, &column[T]{make([]T, 0, typicalRows)})
	}
	c := t.columns[t.next].(*column[T])
	c.FlatArray = append(c.FlatArray, value)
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
