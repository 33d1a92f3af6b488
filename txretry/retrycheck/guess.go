package retrycheck

import (
	"regexp"
	"strings"
)

// Where the code is out of sight, or does not show its purpose, names decide.

const logWords = `log logger print trace debug info warn warning error report observe capture`

func verbs(list string) *regexp.Regexp {
	return regexp.MustCompile(`^(?i:` + strings.ReplaceAll(list, " ", "|") + `)($|[A-Z_\d]|f$|w$|ln$)`)
}

var (
	// These reach people or other systems, even if handed a transaction's context.
	sendVerbs = verbs(`send mail email notify broadcast charge refund upload`)
	// These change something, which may be the transaction's own database.
	changeVerbs = verbs(`publish emit enqueue dispatch produce push post exec insert update upsert delete remove create save put set add store ` +
		`inc incr increment decr decrement invalidate evict on after`)
	// These only look, though they may fill a cache or write a log on the way.
	queryVerbs = verbs(`get is has can list find lookup load fetch read query select ping prepare count len check validate verify ensure authorize allow ` +
		`parse marshal encode decode format now new lock unlock rlock runlock close cancel sleep wait start end finish ` + logWords)
	fillVerbs = verbs(`put set store cache update`)
	logVerbs  = verbs(logWords)

	// A general retry helper's closure often counts its attempts, or collects their errors.
	countsAttempts = regexp.MustCompile(`(?i)attempt|retr[yi]|tries|\btry|backoff|delay|sleep|wait|fail|errs?$|errors$`)
)

// guess rates a call on outside state by its name and signature. inView says
// whether the code behind it is followed too.
func (w *walk) guess(c call, name string, inView bool) level {
	s := c.at.step
	switch {
	case sendVerbs.MatchString(name):
		return harm
	case s.has(passesContext) && !w.root.hasHandle():
		return doubt
	case s.has(modifies):
		return harm
	case queryVerbs.MatchString(name):
		return doubt
	case !inView && (changeVerbs.MatchString(name) || s.Op == opInvoke && s.has(command)):
		return harm
	case !inView && s.Op == opCallValue && s.has(command):
		return breach
	}
	return doubt
}

// effectLevel lowers the level of an effect where it is expected or incidental.
func (w *walk) effectLevel(at site, l level) level {
	if !w.transactional(at) {
		return none // a general retry helper is there to repeat a call
	}
	for ; at.frame.caller.frame != nil; at = at.frame.caller {
		name := lastName(at.frame.body.Name)
		if logVerbs.MatchString(name) || queryVerbs.MatchString(name) && (at.frame.guesses > 0 || at.frame.locks) {
			l = min(l, breach)
		}
	}
	return l
}

// sharedLevel rates a write to state that others can see.
func (w *walk) sharedLevel(e *event) level {
	top, filling := e.at, false
	for ; top.frame.caller.frame != nil; top = top.frame.caller {
		filling = filling || fillVerbs.MatchString(lastName(top.frame.body.Name))
	}
	switch {
	case top.failing(), e.shared && e.at.failing(): // it records an error
	case e.shared && e.at.step.has(resultUsed) && strings.HasPrefix(lastName(e.through), "Add"): // it draws a serial number
	case (filling || e.shared) && e.at.inQuery(): // it fills a cache, or keeps statistics
	default:
		return w.effectLevel(e.at, harm)
	}
	return w.effectLevel(e.at, breach)
}

// inQuery holds below a call whose name says that it only looks.
func (at site) inQuery() bool {
	return at.frame.caller.frame != nil && (queryVerbs.MatchString(lastName(at.frame.body.Name)) || at.frame.caller.inQuery())
}

// transactional holds if a failure rolls back a transaction around the site.
func (w *walk) transactional(at site) bool {
	for ; at.frame != nil; at = at.frame.caller {
		if at.block.Commits && w.inRoot(at) {
			return true
		}
	}
	return w.root.retry&inTransaction != 0
}

// inRoot holds for the root's own statements, and those of the literals beside it.
func (w *walk) inRoot(at site) bool {
	for _, f := range w.frames {
		if f.body.Outermost != "" { // a method value starts with a wrapper
			return at.frame != nil && at.frame.body.Outermost == f.body.Outermost
		}
	}
	return false
}
