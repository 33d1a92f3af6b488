package seats

import (
	"testing"

	"github.com/purchased/purchased/txretry/txretrytest"
)

func TestBookingHappensOnce(t *testing.T) {
	losing := txretrytest.New(t, newHall(t))

	seat, err := Book(t.Context(), losing.Pool, "ann")

	if err != nil || seat != 1 || losing.Retries() != 2 {
		t.Fatal(seat, err, losing.Retries())
	}
	// Then assert on mails, counters and whatever else must happen once.
}
