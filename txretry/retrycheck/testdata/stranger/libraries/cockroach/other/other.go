// Package other is in none of the checker's tables.
package other

type Session struct{}

func Compute() int { return 0 }

func Atomically(func() error) error { return nil }

func RunInTx(func() error) error { return nil }

func Retry(fn func() error) {
	for fn() != nil {
	}
}
