package retrycheck

import (
	"slices"

	"golang.org/x/tools/go/ssa"
)

// Each call gets a frame of its own, and a call tree can be exponential. Past
// this many, calls of one function share a frame: still safe, but less exact.
const maxFrames = 5000

// A frame is one function as reached by one chain of calls.
type frame struct {
	body      *body
	caller    site
	registers []*cell
	made      map[*step]*cell
	callees   map[callKey]*frame
}

type callKey struct {
	step   *step
	callee *body
}

// A site is a step in a frame. The root's caller is the zero site.
type site struct {
	frame *frame
	step  *step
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
	frames   []*frame
	latest   map[*body]*frame
	globals  map[string]*cell
	findings []finding
}

// walkFrom repeats every step that the root can reach until no pointer has a
// new target, and returns the findings of the last round.
func walkFrom(code *program, start root) []finding {
	w := &walk{code: code, latest: map[*body]*frame{}, globals: map[string]*cell{}}
	entry := code.Bodies[functionName(start.fn)]
	if entry == nil {
		return nil
	}
	closure := w.closureCell(start.fn, start.closure, map[ssa.Value]bool{})
	w.bind(w.newFrame(entry, site{}), closure, start.arguments())
	for w.changed {
		w.changed, w.findings = false, nil
		for i := 0; i < len(w.frames); i++ { //nolint:intrange // calls add frames meanwhile
			f := w.frames[i]
			for j := range f.body.Steps {
				w.perform(site{f, &f.body.Steps[j]})
			}
		}
	}
	return w.findings
}

func (w *walk) newFrame(b *body, caller site) *frame {
	f := &frame{
		body: b, caller: caller, registers: make([]*cell, b.Registers),
		made: map[*step]*cell{}, callees: map[callKey]*frame{},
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
			w.assign(to, target)
		}
	case opStore:
		for _, target := range to.targets {
			w.touch(at, target, writes)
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
	case opReceive:
		for _, channel := range from.targets {
			w.touch(at, channel, receives)
		}
	case opEffect:
		w.findings = append(w.findings, finding{at: at, message: s.Name})
	case opCall:
		w.callFunction(call{at, at.frame.all(s.Args), to}, &cell{function: s.Name})
	case opCallValue:
		w.callValue(call{at, at.frame.all(s.Args), to}, from)
	case opInvoke:
		w.invoke(call{at, at.frame.all(s.Args), to}, from)
	}
}

func (w *walk) global(name string) *cell {
	if w.globals[name] == nil {
		c := opaqueCell()
		if !slices.Contains(harmlessGlobals, name) {
			c.outside, c.global = "package-level variable "+shortName(name), true
		}
		w.globals[name] = c
	}
	return w.globals[name]
}

// touch records a finding if target outlives the attempt.
func (w *walk) touch(at site, target *cell, message func(state string) string) {
	if target.outside != "" {
		w.findings = append(w.findings, finding{at: at, message: message(target.outside), passedIn: !target.global})
	}
}
