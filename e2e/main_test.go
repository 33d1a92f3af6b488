// Package e2e tests the built binary from outside: through HTTP, its commands,
// the broker, and faults that no switch in the product helps with.
package e2e

import (
	"testing"

	"github.com/purchased/purchased/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
