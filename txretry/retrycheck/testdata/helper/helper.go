// Package helper is called from closures in other packages.
package helper

import (
	"iter"

	"github.com/purchased/purchased/txretry"
	"github.com/purchased/purchased/txretry/retrycheck/testdata/deep"
)

type Tally struct {
	Total  int
	ByName map[string]int
}

func NewTally() *Tally { return &Tally{ByName: map[string]int{}} }

func (t *Tally) Add(name string) {
	deep.Bump(&t.Total)
}

func (t *Tally) Names() iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := range t.ByName {
			if !yield(name) {
				return
			}
		}
	}
}

func Save(tx *txretry.Tx, t *Tally) {
	t.ByName["saved"]++
	tx.Queue("select $1", t.Total)
}

func Notify(to string) error { return deep.Mail(to) }

func Each[T any](items []T, visit func(T)) {
	for _, item := range items {
		visit(item)
	}
}

var cache = map[string]int{}

func Cached(name string) int {
	cache[name] = len(name) //retrycheck:ignore the value is the same each time
	return cache[name]
}
