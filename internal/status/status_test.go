package status

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAProblemCountsAfterItsGraceAndAFailingCheckIsOne(t *testing.T) {
	var found []Problem
	var err error
	w := watch{Check: Check{Code: OutboxLag, Grace: 4 * time.Second, Find: func(context.Context) ([]Problem, error) { return found, err }}}
	began := time.Now()
	at := func(second int) []Problem {
		return w.next(t.Context(), began.Add(time.Duration(second)*time.Second))
	}

	found = []Problem{Problemf(DeadLetters, "One.")}
	assert.Empty(t, at(0))
	assert.Equal(t, found, at(4))
	err = assert.AnError
	assert.Equal(t, found, at(6), "a blip changes nothing")
	assert.Equal(t, OutboxLag, at(22)[0].Code)
	found, err = nil, nil
	assert.Empty(t, at(24))
}

func TestAnAbsentDatabaseIsOneProblem(t *testing.T) {
	m := NewMonitor(nil, "", Check{}, Check{})
	m.found[0] = []Problem{{Code: OutboxLag, unchecked: true}}
	assert.False(t, m.Current().OK)
	m.found[1] = []Problem{Problemf(PurchasesFailing, "The database does not answer.")}
	assert.Equal(t, m.found[1], m.Current().Problems)
}

func TestPurchasesFailOnlyWhileMostOfThemDo(t *testing.T) {
	var answered, failed int64
	check := Purchases(func() int64 { return answered }, func() int64 { return failed })
	failing := func() bool {
		problems, _ := check.Find(t.Context())
		return len(problems) > 0
	}
	answered, failed = 100, 1
	assert.False(t, failing())
	answered, failed = 300, 201
	assert.True(t, failing())
	for range Late / checkInterval {
		failing()
	}
	assert.False(t, failing())
}
