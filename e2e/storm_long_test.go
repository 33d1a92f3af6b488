//go:build chaos

package e2e

import (
	"flag"
	"slices"
	"testing"

	"github.com/purchased/purchased/e2e/harness"
)

var (
	stormFaults    = flag.Int("storm.faults", 1000, "the least number of faults in the long storm")
	stormPurchases = flag.Int("storm.purchases", 1_000_000, "the least number of purchases in the long storm")
)

func TestLongStorm(t *testing.T) {
	total := 0
	for _, h := range hazards {
		total += h.weight
	}
	var deck []int
	for i, h := range hazards {
		deck = append(deck, slices.Repeat([]int{i}, (h.weight**stormFaults+total-1)/total)...)
	}
	runStorm(t, harness.NewPrivateServers(t), harness.LoadPlan{Users: 2000, Clients: 96, Purchases: *stormPurchases, Campaigns: 10}, deck)
}
