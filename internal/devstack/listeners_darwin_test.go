package devstack_test

import (
	"net/netip"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// listenersOf returns the addresses that a process listens on.
func listenersOf(t *testing.T, pid int) (addresses []netip.Addr) {
	t.Helper()
	// lsof exits with 1 when the process has no such socket.
	listing, _ := exec.Command("lsof", "-nP", "-a", "-p", strconv.Itoa(pid), "-iTCP", "-sTCP:LISTEN", "-Fn").Output()
	for _, line := range strings.Fields(string(listing)) {
		if text, ok := strings.CutPrefix(line, "n"); ok {
			address, err := netip.ParseAddrPort(strings.Replace(text, "*", "0.0.0.0", 1))
			require.NoError(t, err)
			addresses = append(addresses, address.Addr())
		}
	}
	return addresses
}
