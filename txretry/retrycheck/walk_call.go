package retrycheck

import "slices"

type call struct {
	at     site
	args   []*cell
	result *cell
}

func (c call) withReceiver(receiver *cell) call {
	c.args = append([]*cell{receiver}, c.args...)
	return c
}

func (w *walk) callFunction(c call, closure *cell) {
	name := closure.function
	callee := w.code.Bodies[name]
	if callee == nil || modelled(name) {
		w.callLibrary(c, name)
		return
	}
	f := w.frameFor(c.at, callee)
	w.bind(f, closure, c.args)
	w.assign(c.result, f.get(callee.Result))
}

func (w *walk) bind(f *frame, closure *cell, args []*cell) {
	for i, param := range f.body.Params {
		if i < len(args) {
			w.assign(f.get(param), args[i])
		}
	}
	for i, captured := range f.body.Captures {
		w.assign(f.get(captured), w.field(closure, i))
	}
}

func (w *walk) frameFor(at site, callee *body) *frame {
	key := callKey{at.step, callee}
	f := at.frame.callees[key]
	for active := at.frame; f == nil && active != nil; active = active.caller.frame {
		if active.body == callee {
			f = active // recursion
		}
	}
	if f == nil && len(w.frames) >= maxFrames {
		f = w.latest[callee]
	}
	if f == nil {
		f = w.newFrame(callee, at)
	}
	at.frame.callees[key] = f
	return f
}

func (w *walk) callValue(c call, value *cell) {
	for _, target := range value.targets {
		if target.function != "" {
			w.callFunction(c, target)
			continue
		}
		if !c.at.step.Trusted {
			w.touch(c.at, target, hidesFunction)
		}
		w.callUnseen(c)
	}
}

func (w *walk) invoke(c call, receiver *cell) {
	s := c.at.step
	for _, box := range receiver.targets {
		if method, known := w.code.Methods[box.dynamicType][s.Method]; known {
			w.callFunction(c.withReceiver(box), &cell{function: method})
			continue
		}
		for _, method := range s.Implementations {
			w.callFunction(c.withReceiver(box), &cell{function: method})
		}
		if len(s.Implementations) > 0 || lookUp(s.Name) != nil {
			continue
		}
		if !s.Trusted {
			w.touch(c.at, box, hidesMethod(s.Name))
		}
		w.callUnseen(c)
	}
	if lookUp(s.Name) != nil {
		w.callLibrary(c.withReceiver(receiver), s.Name)
	}
}

// callUnseen assumes that a callee returns new memory and calls each function
// that it is handed.
func (w *walk) callUnseen(c call) {
	returned := c.at.allocated()
	if len(returned.targets) == 0 {
		w.point(returned, opaqueCell())
	}
	w.point(c.result, returned)
	fresh := returned.targets[0]
	for _, index := range c.at.step.Callbacks {
		for _, callback := range c.at.frame.get(c.at.step.Args[index]).targets {
			if body := w.code.Bodies[callback.function]; body != nil {
				f := w.frameFor(c.at, body)
				w.bind(f, callback, slices.Repeat([]*cell{fresh}, len(body.Params)))
				w.assign(returned, f.get(body.Result))
			} else if rule := lookUp(callback.function); rule != nil && rule.effect != "" {
				w.findings = append(w.findings, finding{at: c.at, message: callsOut(callback.function, rule.effect)})
			}
			w.touch(c.at, callback, hidesFunction)
		}
	}
}

func (w *walk) callLibrary(c call, name string) {
	rule := lookUp(name)
	switch {
	case rule == nil:
		w.findings = append(w.findings, finding{at: c.at, message: callsUnknown(name)})
		return
	case rule.effect != "":
		w.findings = append(w.findings, finding{at: c.at, message: callsOut(name, rule.effect)})
		return
	}
	if written := rule.writes.of(c.args); written != nil {
		w.overwrite(c.at, written, name, rule.each)
	}
	if aliased := rule.returns.of(c.args); aliased != nil {
		w.assign(c.result, aliased)
	}
	if cloned := rule.clones.of(c.args); cloned != nil {
		for _, original := range cloned.targets {
			w.assign(c.at.allocated(), original)
		}
		w.point(c.result, c.at.allocated())
		return
	}
	w.callUnseen(c)
}

// writingMethods are those through which a library writes to an interface.
var writingMethods = []string{"Write", "Swap", "Push", "Pop", "Scan", "UnmarshalJSON", "UnmarshalText"}

// overwrite notes a library's write to what pointer points to, or with each,
// to what the elements of that slice point to.
func (w *walk) overwrite(at site, pointer *cell, name string, each bool) {
	for _, target := range pointer.targets {
		if each && target.outside == "" {
			w.overwrite(at, target, name, false)
			continue
		}
		w.touch(at, target, writesThrough(name))
		if target.dynamicType == "" {
			continue
		}
		for _, boxed := range target.targets {
			w.touch(at, boxed, writesThrough(name))
		}
		for _, method := range writingMethods {
			if function := w.code.Methods[target.dynamicType][method]; w.code.Bodies[function] != nil {
				w.bind(w.frameFor(at, w.code.Bodies[function]), nil, []*cell{target})
			}
		}
	}
}
