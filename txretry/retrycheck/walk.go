package retrycheck

import (
	"slices"

	"golang.org/x/tools/go/ssa"
)

// Each call gets a frame of its own, and a call tree can be exponential. Past
// this many, calls of one function share a frame, which is less exact.
const maxFrames = 5000

// A frame is one function as reached by one chain of calls.
type frame struct {
	body      *body
	caller    site
	registers []*cell
	made      map[*step]*cell
	calls     map[*step][]*frame
	events    map[*step][]*event
	guesses   int  // how many calls in the chain went to a mere candidate
	unlikely  bool // one went to a candidate among many
	locks     bool // it takes a lock that outlives the attempt
}

// A site is a step in a frame. The root's caller is the zero site.
type site struct {
	frame *frame
	block *block
	step  *step
}

func (at site) locked() bool { return at.frame != nil && (at.frame.locks || at.frame.caller.locked()) }

// failing holds if the site's function, or one of its callers, goes on to return an error.
func (at site) failing() bool {
	return at.frame != nil && (!at.block.Succeeds || at.frame.caller.failing())
}

func (f *frame) get(r register) *cell {
	if r == inert {
		return nothing
	}
	if f.registers[r] == nil {
		f.registers[r] = &cell{}
	}
	return f.registers[r]
}

func (f *frame) all(registers []register) []*cell {
	cells := make([]*cell, len(registers))
	for i, r := range registers {
		cells[i] = f.get(r)
	}
	return cells
}

// allocated returns the cell that stands for all that the site allocates.
func (at site) allocated() *cell {
	if at.frame.made[at.step] == nil {
		at.frame.made[at.step] = &cell{}
	}
	return at.frame.made[at.step]
}

type walk struct {
	memory
	code     *program
	root     root
	tx       *cell // the attempt's transaction, in whatever form the root is handed it
	frames   []*frame
	latest   map[*body]*frame
	globals  map[string]*cell
	events   []*event
	findings []finding
}

// walkFrom repeats every step that the root can reach until no pointer has a
// new target, and judges what the last round did.
func walkFrom(code *program, start root) []finding {
	if start.fn == nil {
		return nil
	}
	entry := code.body(code.nameOf(start.fn))
	if entry == nil {
		return nil
	}
	w := &walk{code: code, root: start, tx: opaqueCell(), latest: map[*body]*frame{}, globals: map[string]*cell{}}
	closure := w.closureCell(start.fn, start.closure, map[ssa.Value]*cell{})
	w.bind(w.newFrame(entry, site{}), closure, w.arguments())
	for w.changed {
		w.changed, w.findings, w.events = false, nil, nil
		for i := 0; i < len(w.frames); i++ { //nolint:intrange // calls add frames meanwhile
			f := w.frames[i]
			clear(f.events)
			for j := range f.body.Blocks {
				b := &f.body.Blocks[j]
				if len(f.get(b.Unless).targets) > 0 {
					continue
				}
				for k := range b.Steps {
					w.perform(site{f, b, &b.Steps[k]})
				}
			}
		}
	}
	w.judgeState()
	if w.full() {
		w.findings = append(w.findings, finding{level: doubt, message: tooLarge})
	}
	return w.findings
}

func (w *walk) newFrame(b *body, caller site) *frame {
	f := &frame{
		body: b, caller: caller, registers: make([]*cell, b.Registers),
		made: map[*step]*cell{}, calls: map[*step][]*frame{}, events: map[*step][]*event{},
	}
	w.frames, w.latest[b], w.changed = append(w.frames, f), f, true
	return f
}

func (w *walk) perform(at site) {
	s := at.step
	to, from := at.frame.get(s.To), at.frame.get(s.From)
	switch s.Op {
	case opAllocate:
		w.point(to, at.allocated())
	case opGlobal:
		w.point(to, w.global(s.Name))
	case opTx:
		w.point(to, w.tx)
	case opCopy:
		w.assign(to, from)
	case opField:
		w.assign(to, w.field(from, s.Index))
	case opSetField:
		w.assign(w.field(to, s.Index), from)
	case opFieldAddr:
		for _, target := range from.targets {
			w.point(to, w.field(target, s.Index))
		}
	case opLoad:
		for _, target := range from.targets {
			w.record(event{at: at, cell: target, access: s.Access})
			w.assign(to, target)
		}
	case opStore:
		for _, target := range to.targets {
			w.record(event{at: at, cell: target, access: s.Access})
			w.assign(target, from)
		}
	case opClosure:
		closure := at.allocated()
		closure.function = s.Name
		for i, captured := range s.Args {
			w.assign(w.field(closure, i), at.frame.get(captured))
		}
		w.point(to, closure)
	case opBox:
		box := at.allocated()
		box.dynamicType = s.Name
		w.assign(box, from)
		w.point(to, box)
	case opUnbox:
		for _, box := range from.targets {
			if box.dynamicType == s.Name || box.dynamicType == "" {
				w.assign(to, box)
			}
		}
	case opChannel:
		w.useChannel(at, from)
	case opGo:
		if w.inRoot(at) {
			w.effect(at, harm, startsGoroutine, nil)
		} else {
			w.effect(at, breach, startsGoroutine, nil) // a helper most likely waits for it
		}
	case opCall:
		w.callFunction(w.newCall(at), &cell{function: s.Name})
	case opCallValue:
		w.callValue(w.newCall(at), from)
	case opInvoke:
		w.invoke(w.newCall(at), from)
	}
}

func (w *walk) useChannel(at site, channel *cell) {
	switch v := outsideOf(channel); {
	case at.step.Name == "" && v != nil:
		w.effect(at, harm, receives(v.name), v)
	case v != nil:
		w.effect(at, harm, at.step.Name, v)
	case at.step.Name != "":
		w.effect(at, breach, at.step.Name, nil)
	}
}

func (w *walk) global(name string) *cell {
	if w.globals[name] == nil {
		w.globals[name] = outsideCell(&variable{name: "package-level variable " + shortName(name), global: true})
		if slices.Contains(harmlessGlobals, name) {
			w.globals[name] = opaqueCell()
		}
	}
	return w.globals[name]
}

// outsideOf returns a variable from before the attempt that value may lead to, or nil.
func outsideOf(value *cell) *variable {
	for _, target := range value.targets {
		if target.outside != nil {
			return target.outside
		}
	}
	return value.outside
}

func (w *walk) record(e event) {
	if e.cell.outside != nil && e.access != moves {
		kept := e
		w.events = append(w.events, &kept)
		e.at.frame.events[e.at.step] = append(e.at.frame.events[e.at.step], &kept)
	}
}

// effect notes something that a rollback does not undo. on is the state that it depends on, if any.
func (w *walk) effect(at site, l level, message string, on *variable) {
	w.findings = append(w.findings, finding{at: at, level: w.effectLevel(at, l), message: message, passedIn: on != nil && !on.global})
}
