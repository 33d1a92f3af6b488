// Package named is checked only when flags say how.
package named

import (
	"os"

	"github.com/cockroachdb/cockroach-go/v2/other"
)

func retried(n int) {
	other.Atomically(func() error {
		n += other.Compute() // want `captured variable n, and the next attempt`
		other.Compute()
		return os.Remove("")
	})
	other.RunInTx(func() error {
		other.Compute()
		return os.Remove("") // want `os.Remove touches files`
	})
}

func takesSession(*other.Session) {
	os.Remove("") // want `os.Remove touches files`
}
