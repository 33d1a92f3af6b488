package retrycheck

// judgeState turns the writes of the last round into findings.
func (w *walk) judgeState() {
	traces := map[*cell]*trace{}
	for _, e := range w.events {
		if !e.access.writes() || e.access == rewinds {
			continue
		}
		if traces[e.cell] == nil {
			traces[e.cell] = w.trace(e.cell)
		}
		if t := traces[e.cell]; t.before[e] != 0 {
			w.judgeWrite(e, t)
		}
	}
}

// judgeWrite is given a write to a cell that the attempt has not reset.
func (w *walk) judgeWrite(e *event, t *trace) {
	v := e.cell.outside
	state := v.name
	if e.through != "" {
		state += " with " + shortName(e.through)
	}
	found := finding{at: e.at, level: harm, passedIn: !v.global, message: writesShared(state)}
	before := t.before[e]
	carried := e.access == updates || before&used != 0 || before&tested != 0 && e.access != defaults
	switch {
	case e.access == consumes:
		found.message = usesUp(state)
		if v.madeElsewhere && e.cell.depth > 1 && !w.inRoot(e.at) && !w.transactional(e.at) {
			found.level = doubt // the optional body of a request
		}
	case e.access == extends:
		found.level, found.message = doubt, appendsInPlace(state)
	case e.access == sorts:
		found.level = w.effectLevel(e.at, breach)
	case carried && w.inRoot(e.at) && !e.shared:
		found.message = carries(state)
		if !w.transactional(e.at) && (e.at.locked() || countsAttempts.MatchString(v.name)) {
			found.level = doubt
		}
	case e.shared || v.global || e.at.locked() || v.given && e.access == enters:
		found.level = w.sharedLevel(e)
	case carried:
		found.message = carries(state)
		if !w.transactional(e.at) && (v.given || e.at.frame.guesses > 0 || !w.inRoot(e.at.frame.caller) || countsAttempts.MatchString(v.name)) {
			found.level = doubt // most likely the client that makes the call
		}
	case e.access != relays && (!v.dead || v.given && e.cell.indirect) && w.latches(e, t):
		found.message, found.once = latches(state), v
	case e.at.frame.guesses > 0:
		found.level = w.sharedLevel(e)
	case e.cell.indirect && (v.receiver || v.given && e.access == defaults):
		found.level = w.effectLevel(e.at, breach)
	case v.given && e.cell.indirect || before&tested != 0:
		found.level = doubt
	default:
		return // a result
	}
	if v.context || v.receiver && !w.inRoot(e.at) && !e.at.locked() && e.at.inQuery() {
		found.level = min(found.level, breach) // mostly a request's logs and timings, or a service's cache
	}
	w.findings = append(w.findings, found)
}

// latches holds if an attempt can make the write and fail, and the next can succeed without it.
func (w *walk) latches(e *event, t *trace) bool {
	// A transaction can fail at its commit. Other functions have to return an error.
	fails := w.transactional(e.at)
	for at := e.at; at.frame != nil && w.inRoot(e.at); at = at.frame.caller {
		fails = fails || at.block.Fails
	}
	return fails && !e.at.failing() && t.skipped(w.frames[0])
}
