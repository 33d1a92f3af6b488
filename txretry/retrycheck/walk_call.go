package retrycheck

import (
	"maps"
	"slices"
)

// A candidate for an interface calls further interfaces, and soon the walk
// would cover the whole program. And among many candidates, most are wrong.
const (
	maxGuesses    = 2
	maxCandidates = 2
)

type call struct {
	at       site
	args     []*cell
	result   *cell
	guessed  bool // the callee is one of several candidates
	unlikely bool // of many
}

func (w *walk) newCall(at site) call {
	return call{at: at, args: at.frame.all(at.step.Args), result: at.frame.get(at.step.To)}
}

func (c call) withReceiver(receiver *cell) call {
	c.args = append([]*cell{receiver}, c.args...)
	return c
}

func (w *walk) callFunction(c call, closure *cell) {
	name := closure.function
	callee := w.code.body(name)
	if callee == nil || modelled(name) {
		w.callLibrary(c, name)
		return
	}
	f := w.frameFor(c, callee)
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

func (w *walk) frameFor(c call, callee *body) *frame {
	at := c.at
	for _, f := range at.frame.calls[at.step] {
		if f.body == callee {
			return f
		}
	}
	var f *frame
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
		f.guesses, f.unlikely = at.frame.guesses, at.frame.unlikely || c.unlikely
		if c.guessed {
			f.guesses++
		}
	}
	at.frame.calls[at.step] = append(at.frame.calls[at.step], f)
	return f
}

// passesTx holds if the callee is handed the transaction, and so is taken to work in it.
func (w *walk) passesTx(c call) bool {
	return c.at.step.has(passesTx) || slices.ContainsFunc(c.args, func(arg *cell) bool { return arg.points[w.tx] })
}

func (w *walk) callValue(c call, value *cell) {
	s := c.at.step
	for _, target := range value.targets {
		if target.function != "" {
			w.callFunction(c, target)
			continue
		}
		if v := target.outside; v != nil && !w.passesTx(c) && !s.has(clock) {
			w.effect(c.at, w.guess(c, s.Method, false), hidesFunction(v.name), v)
		}
		w.callHandlers(c)
		w.callUnseen(c)
	}
}

// callHandlers follows the functions that are trusted with working state. What
// they captured is judged where they are written.
func (w *walk) callHandlers(c call) {
	if c.at.step.Handler == "" {
		return
	}
	bodies := w.code.opened[c.at.frame.body.Package]
	for _, name := range slices.Sorted(maps.Keys(bodies)) {
		if handler := bodies[name]; handler.Handler == c.at.step.Handler {
			w.bind(w.frameFor(c, handler), w.tx, c.args)
		}
	}
}

func (w *walk) invoke(c call, receiver *cell) {
	s := c.at.step
	// A helper may return the transaction if there is one, and else the pool. There is one.
	if slices.ContainsFunc(receiver.targets, func(box *cell) bool { return box.points[w.tx] }) {
		receiver = &cell{targets: slices.DeleteFunc(slices.Clone(receiver.targets), func(box *cell) bool {
			return !box.points[w.tx] && outsideOf(box) != nil && isDatabase(w.code.methodOf(box.dynamicType, s.Method))
		})}
	}
	known := lookUp(s.Name) != nil
	for _, box := range receiver.targets {
		method := w.code.methodOf(box.dynamicType, s.Method)
		switch {
		case method != "" && (!known || w.code.body(method) != nil || lookUp(method) != nil):
			w.callFunction(c.withReceiver(box), &cell{function: method})
		case known:
			w.callLibrary(c.withReceiver(&cell{targets: []*cell{box}}), s.Name)
		default:
			w.invokeUnknown(c, box)
		}
	}
	if known && len(receiver.targets) == 0 {
		w.callLibrary(c.withReceiver(receiver), s.Name)
	}
}

// invokeUnknown calls a method of a value whose type is out of sight.
func (w *walk) invokeUnknown(c call, box *cell) {
	s, v := c.at.step, box.outside
	var candidates []string
	if s.has(sealed) || (v != nil || s.Handler != "") && c.at.frame.guesses < maxGuesses && w.transactional(c.at) {
		candidates = w.code.implementationsOf(s.Interface, s.Method)
	}
	if len(candidates) > maxCandidates && !s.has(sealed) && s.Handler == "" {
		candidates = nil
	}
	for _, method := range candidates {
		guess := c.withReceiver(box)
		guess.guessed, guess.unlikely = !s.has(sealed), len(candidates) > maxCandidates
		w.callFunction(guess, &cell{function: method})
	}
	if s.has(sealed) && len(candidates) > 0 {
		return
	}
	if v != nil && !w.passesTx(c) && !s.has(clock) {
		w.effect(c.at, w.guess(c, s.Method, len(candidates) > 0 || c.at.frame.guesses > 0), hidesMethod(s.Name, v.name), v)
	}
	if len(candidates) == 0 {
		w.useStreams(c, s.Name)
		w.callUnseen(c)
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
	for index, arg := range c.at.step.Args {
		if c.at.step.Roles[index] != callback {
			continue
		}
		for _, callback := range c.at.frame.get(arg).targets {
			if body := w.code.body(callback.function); body != nil {
				f := w.frameFor(c, body)
				w.bind(f, callback, slices.Repeat([]*cell{fresh}, len(body.Params)))
				w.assign(returned, f.get(body.Result))
			} else if rule := lookUp(callback.function); rule != nil && rule.effect != nil {
				w.effect(c.at, rule.effect.level, callsOut(callback.function, rule.effect), nil)
			} else if v := callback.outside; v != nil {
				w.effect(c.at, doubt, hidesFunction(v.name), v)
			}
		}
	}
}
