package retrycheck

import "slices"

func (w *walk) callLibrary(c call, name string) {
	r := lookUp(name)
	if r == nil {
		w.callUnknownLibrary(c, name)
		r = &rule{}
	}
	if r.once && outsideOf(c.args[0]) != nil {
		w.effect(c.at, breach, writesShared(outsideOf(c.args[0]).name+" with "+name), outsideOf(c.args[0]))
		return
	}
	if r.effect != nil {
		w.libraryEffect(c, name, r.effect)
	}
	w.useStreams(c, name)
	if name == "net/http.Client.Do" {
		if v := outsideOf(c.args[1]); v != nil && v.body != nil {
			w.record(event{at: c.at, cell: v.body, access: consumes, through: name})
		}
	}
	if r.locks && outsideOf(c.args[0]) != nil {
		c.at.frame.locks = true
	}
	if stream := r.consumes.of(c.args); stream != nil {
		w.change(c, stream, event{access: consumes, through: name}, false)
	}
	if pointer := r.changes.of(c.args); pointer != nil {
		w.change(c, pointer, event{access: r.how, through: name, shared: r.shared}, r.each)
	}
	if aliased := r.returns.of(c.args); aliased != nil {
		w.assign(c.result, aliased)
	}
	if cloned := r.clones.of(c.args); cloned != nil {
		for _, original := range cloned.targets {
			w.assign(c.at.allocated(), original)
		}
		w.point(c.result, c.at.allocated())
		return
	}
	if w.onTx(c, name) {
		w.point(c.at.allocated(), w.tx) // what it returns or hands to a callback is part of the transaction
	}
	w.callUnseen(c)
}

func (w *walk) onTx(c call, name string) bool {
	return isMethod(name) && len(c.args) > 0 && slices.Contains(c.args[0].targets, w.tx) && takes(w.root.fn.Signature, isTransaction) &&
		w.root.retry&viaTxretry == 0
}

func (w *walk) callUnknownLibrary(c call, name string) {
	if w.onTx(c, name) {
		return
	}
	l, method := doubt, lastName(name)
	var on *variable
	if isMethod(name) && len(c.args) > 0 {
		on = outsideOf(c.args[0])
	}
	if !w.passesTx(c) && (on != nil || !isMethod(name) && sendVerbs.MatchString(method)) {
		l = w.guess(c, method, false)
	}
	if l < harm {
		on = nil
	}
	w.effect(c.at, l, callsUnknown(name), on)
}

func (w *walk) libraryEffect(c call, name string, e *effect) {
	l := e.level
	var on *variable
	if len(c.args) > 0 && isMethod(name) {
		on = outsideOf(c.args[0])
	}
	switch e {
	case otherTx:
		if on == nil || !w.root.hasHandle() {
			return // it is the attempt's own
		}
	case metric:
		// A counter that is deep in a helper counts that helper's work, which really was done again.
		caller := c.at.frame.caller
		if c.at.failing() || c.at.inQuery() || !w.inRoot(c.at) && !w.inRoot(caller) && caller.frame != nil && !w.inRoot(caller.frame.caller) {
			l = breach
		}
	case network, networkRead:
		if on == nil && w.onTx(c, name) {
			return // the client's own kind of transaction
		}
	case database:
		switch {
		case w.root.retry&inTransaction == 0:
			return // the closure opens its own transaction
		case !w.root.hasHandle() && !w.inRoot(c.at):
			l = doubt // most likely for when the context holds no transaction
		case on == nil:
			l = breach
		}
	}
	if (e == database || e == otherTx) && queryVerbs.MatchString(lastName(name)) && !c.at.step.has(modifies) {
		l = min(l, breach)
	}
	if e != otherTx && w.root.retry&viaTxretry != 0 {
		on = nil // it is reported whatever the receiver is
	}
	w.effect(c.at, l, callsOut(name, e), on)
}

// useStreams assumes that a callee reads each reader and writes to each writer that it is handed.
func (w *walk) useStreams(c call, name string) {
	for index, arg := range c.at.step.Args {
		switch role := c.at.step.Roles[index]; role {
		case source, sources:
			w.change(c, c.at.frame.get(arg), event{access: consumes, through: name}, role == sources)
		case sink:
			w.change(c, c.at.frame.get(arg), event{access: updates, through: name}, false)
		case callback:
		}
	}
}

// changingMethods are those through which a library changes a value in an interface.
var changingMethods = map[access][]string{
	consumes: {"Read", "Next", "Values"},
	sorts:    {"Swap"},
	updates:  {"Write", "Push", "Pop"},
	assigns:  {"Scan", "UnmarshalJSON", "UnmarshalText"},
}

// change notes a library's write to what pointer points to, or with each, to
// what the elements of that slice point to.
func (w *walk) change(c call, pointer *cell, e event, each bool) {
	e.at = c.at
	targets := pointer.targets
	if pointer.outside != nil {
		targets = append(slices.Clip(targets), w.original(pointer))
	}
	for _, target := range targets {
		switch {
		case each:
			w.change(c, target, e, false)
		case target.dynamicType == "":
			e.cell = target
			w.record(e)
		case outsideOf(target) != nil:
			for _, e.cell = range target.targets {
				w.record(e)
			}
		default: // a local value, which may wrap an outside one
			for _, method := range changingMethods[e.access] {
				if body := w.code.body(w.code.methodOf(target.dynamicType, method)); body != nil {
					w.bind(w.frameFor(c, body), nil, []*cell{target})
				}
			}
		}
	}
}
