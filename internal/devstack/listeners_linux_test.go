package devstack_test

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// listenersOf returns the addresses that a process listens on.
func listenersOf(t *testing.T, pid int) (addresses []netip.Addr) {
	t.Helper()
	const localField, stateField, inodeField, listening = 1, 3, 9, "0A"
	open := map[string]bool{}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		open[target] = true
	}
	tables, _ := filepath.Glob("/proc/net/tcp*")
	for _, path := range tables {
		table, err := os.ReadFile(path)
		require.NoError(t, err)
		for line := range strings.Lines(string(table)) {
			fields := strings.Fields(line)
			if fields[stateField] != listening || !open["socket:["+fields[inodeField]+"]"] {
				continue
			}
			host, _, _ := strings.Cut(fields[localField], ":")
			raw, err := hex.DecodeString(host)
			require.NoError(t, err)
			for word := range slices.Chunk(raw, 4) {
				slices.Reverse(word) // the kernel prints little-endian words
			}
			address, _ := netip.AddrFromSlice(raw)
			addresses = append(addresses, address)
		}
	}
	return addresses
}
