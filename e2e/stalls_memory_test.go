//go:build linux && !race

// The race detector multiplies memory, so `make test-memory` runs this file without it.

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/purchased/purchased/e2e/harness"
)

func TestStalledClientsFitInTheDocumentedMemory(t *testing.T) {
	const memoryCap, clients = 512 << 20, 6000
	for name, sent := range map[string]string{
		"in a body":   unfinishedPurchase(64 << 10),
		"in a header": "GET /healthz HTTP/1.1\r\nHost: shop\r\nPadding: " + strings.Repeat("x", 19<<10),
	} {
		t.Run(name, func(t *testing.T) {
			shop := harness.New(t).Start()
			require.NoError(t, unix.Prlimit(shop.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil))
			for range clients {
				dialAndSend(t, shop, sent)
			}

			// This client is behind all the others.
			shop.Get("/readyz").Expect(http.StatusOK)
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", shop.PID()))
			require.NoError(t, err)
			t.Logf("%s", regexp.MustCompile(`VmHWM.*`).Find(status))
		})
	}
}
