package wide

import (
	"iter"
	"slices"
)

// A place is how far a tour has come: which read, and which sample of it.
type place [2]int

// inStep makes the tours take turns, one sample of a read at a time, so that
// whatever disturbs the machine meets them all.
func inStep(tours []*tour, visit func(*tour)) {
	type walker struct {
		at      place
		advance func() (place, bool)
	}
	var walkers []*walker
	for _, t := range tours {
		advance, stop := iter.Pull(func(yield func(place) bool) {
			t.giveWay = yield
			visit(t)
		})
		defer stop()
		walkers = append(walkers, &walker{advance: advance})
	}
	for len(walkers) > 0 {
		hindmost := slices.MinFunc(walkers, func(a, b *walker) int { return slices.Compare(a.at[:], b.at[:]) })
		var more bool
		if hindmost.at, more = hindmost.advance(); !more {
			walkers = slices.DeleteFunc(walkers, func(w *walker) bool { return w == hindmost })
		}
	}
}
