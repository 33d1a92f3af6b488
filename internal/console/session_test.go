package console

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSignInLeadsOnlyIntoTheConsole(t *testing.T) {
	for next, want := range map[string]string{
		"/console/user?id=a%26b":           "/console/user?id=a%26b",
		"":                                 home,
		"https://example.com/":             home,
		"//example.com/console/sales":      "/console/sales",
		`/console/../\example.com`:         home,
		"/console/%2e%2e/%2e%2e/elsewhere": home,
	} {
		assert.Equal(t, want, withinConsole(next), next)
	}
}

func TestChartLeavesAGapWhereNothingIsKnown(t *testing.T) {
	drawn := linePlot([]float64{0, 15, math.NaN(), 5}, 5)
	assert.EqualValues(t, 20, drawn.Top)
	assert.Equal(t, "M250 1000L250 1000L500 250M1000 750L1000 750", drawn.Line)
}
