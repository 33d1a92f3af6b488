package console

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSessionExpiresAndCannotBeExtended(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	s := newSessions([]string{"first-operator-token", " second-operator-token"})
	session, valid := s.open("second-operator-token", now)
	require.True(t, valid)

	assert.True(t, s.valid(session, now.Add(sessionLifetime-time.Second)))
	assert.False(t, s.valid(session, now.Add(sessionLifetime)))
	_, signature, _ := strings.Cut(session, ".")
	assert.False(t, s.valid("1900000000."+signature, now))
	assert.False(t, s.valid("", now))
}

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
