package retrycheck

import "slices"

// An event is an access to memory that outlives the attempt.
type event struct {
	at      site
	cell    *cell
	access  access
	through string // the library function that makes it
	shared  bool   // the library function is made for memory that goroutines share
}

// history is the set of things that the attempt may have done with a cell so
// far. It is empty once the attempt has surely given the cell a new value.
type history int

const (
	untouched history = 1 << iota
	tested            // its old value has decided a branch
	used              // its old value has been read
)

// A trace follows one cell through an attempt, in the order of the statements.
type trace struct {
	cell   *cell
	frames map[*frame]bool    // those that lead to an event of the cell
	before map[*event]history // of each write
	exits  map[entry]history
	skips  map[*frame]bool
}

type entry struct {
	frame   *frame
	history history
}

func (w *walk) trace(c *cell) *trace {
	t := &trace{cell: c, frames: map[*frame]bool{}, before: map[*event]history{}, exits: map[entry]history{}, skips: map[*frame]bool{}}
	for _, e := range w.events {
		if t.resets(e) || e.cell.within(c) {
			for f := e.at.frame; f != nil && !t.frames[f]; f = f.caller.frame {
				t.frames[f] = true
			}
		}
	}
	t.forward(w.frames[0], untouched)
	return t
}

func (t *trace) resets(e *event) bool {
	return e.access >= defaults && e.access <= enters && t.cell.within(e.cell)
}

// callees leaves out recursion, and the calls that have no bearing on the cell.
func (t *trace) callees(at site) []*frame {
	return slices.DeleteFunc(slices.Clone(at.frame.calls[at.step]), func(f *frame) bool { return !t.frames[f] || f.caller != at })
}

// next leaves out the way on which the pointer to the cell is nil, as then there is no cell.
func (t *trace) next(f *frame, b *block) []int {
	if slices.ContainsFunc(f.get(b.Pointer).targets, t.cell.within) {
		return []int{b.NotNil}
	}
	return b.Next
}

// forward returns the history when the frame succeeds, given that at its entry.
func (t *trace) forward(f *frame, atEntry history) history {
	if exit, known := t.exits[entry{f, atEntry}]; known {
		return exit
	}
	var exit history
	blocks := f.body.Blocks
	starts := make([]history, len(blocks))
	starts[0] = atEntry
	for queue := []int{0}; len(queue) > 0; queue = queue[1:] {
		b := &blocks[queue[0]]
		h := starts[queue[0]]
		for i := range b.Steps {
			h = t.step(site{f, b, &b.Steps[i]}, h)
		}
		if len(b.Next) == 0 && b.Succeeds {
			exit |= h
		}
		for _, next := range t.next(f, b) {
			if h&^starts[next] != 0 {
				starts[next] |= h
				queue = append(queue, next)
			}
		}
	}
	t.exits[entry{f, atEntry}] = exit
	return exit
}

func (t *trace) step(at site, h history) history {
	for _, e := range at.frame.events[at.step] {
		if e.cell == t.cell && e.access.writes() {
			t.before[e] |= h
		}
		switch {
		case t.resets(e):
			h &= used
		case h == 0 || !e.cell.within(t.cell):
		case e.access == reads:
			h = used
		case e.access == tests && h&untouched != 0:
			h = h&^untouched | tested
		}
	}
	callees := t.callees(at)
	if len(callees) == 0 {
		return h
	}
	var after history
	for _, callee := range callees {
		after |= t.forward(callee, h)
	}
	return after
}

// skipped holds if the frame may succeed without assigning the cell, though
// another attempt assigned it. A branch that does not vary goes the same way in
// both attempts, so it skips the assignment only if both its ways do.
func (t *trace) skipped(f *frame) bool {
	if result, known := t.skips[f]; known {
		return result
	}
	blocks := slices.Clone(f.body.Blocks)
	open := make([]bool, len(blocks)) // the block may be on a way that skips it
	for i := range blocks {
		open[i] = blocks[i].Succeeds && !t.assignedIn(f, &f.body.Blocks[i])
		blocks[i].Next = t.next(f, &blocks[i])
	}
	var skips []bool
	for narrowed := true; narrowed; {
		skips, narrowed = leadToExit(blocks, open), false
		for i, b := range blocks {
			if skips[i] && !b.Varies && slices.ContainsFunc(b.Next, func(next int) bool { return blocks[next].Succeeds && !skips[next] }) {
				open[i], narrowed = false, true
			}
		}
	}
	t.skips[f] = skips[0]
	return skips[0]
}

// leadToExit marks the blocks from which the function can return through open blocks alone.
func leadToExit(blocks []block, open []bool) []bool {
	leads := make([]bool, len(blocks))
	for changed := true; changed; {
		changed = false
		for i, b := range slices.Backward(blocks) {
			if open[i] && !leads[i] && (len(b.Next) == 0 || slices.ContainsFunc(b.Next, func(next int) bool { return leads[next] })) {
				leads[i], changed = true, true
			}
		}
	}
	return leads
}

func (t *trace) assignedIn(f *frame, b *block) bool {
	for i := range b.Steps {
		at := site{f, b, &b.Steps[i]}
		if slices.ContainsFunc(f.events[at.step], t.resets) ||
			slices.ContainsFunc(t.callees(at), func(callee *frame) bool { return !t.skipped(callee) }) {
			return true
		}
	}
	return false
}
