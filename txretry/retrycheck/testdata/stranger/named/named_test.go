package named

import "github.com/cockroachdb/cockroach-go/v2/other"

var attempts int

func countAttempts(*other.Session) {
	attempts++ // want `package-level variable named.attempts`
}
