package retrycheck

import (
	"cmp"
	"fmt"
	"go/token"
	"maps"
	"slices"

	"golang.org/x/tools/go/analysis"
)

const (
	onEveryAttempt = " on every attempt: "
	afterCommit    = "do it after the commit, or write an outbox row"
	resetIt        = ": reset it at the top of the closure, or keep it local"

	startsGoroutine = "starts a goroutine" + onEveryAttempt + afterCommit
	sendsOnChannel  = "sends on a channel" + onEveryAttempt + afterCommit
	closesChannel   = "closes a channel" + onEveryAttempt + "close it after the commit"
	tooLarge        = "reaches too much code to be checked in full"
	outOfSight      = ", which may have an effect" + onEveryAttempt + "call it outside the closure, or pass it the transaction"
)

func writesShared(state string) string {
	return "writes to " + state + onEveryAttempt + "a rollback does not undo that, so do it after the commit"
}

func carries(state string) string {
	return "writes to " + state + ", and the next attempt starts from that value" + resetIt
}

func latches(state string) string {
	return "writes to " + state + " on some paths only, so a failed attempt's value can reach the result" + resetIt
}

func appendsInPlace(state string) string {
	return "writes to " + state + " if it has spare capacity: append to a copy"
}

func usesUp(state string) string {
	return "reads from " + state + ", and the next attempt finds it used up: read it before the first attempt, or rewind it"
}

func receives(state string) string {
	return "receives from a channel in " + state + onEveryAttempt + "receive before the first"
}

func hidesFunction(state string) string { return "calls a function value in " + state + outOfSight }

func hidesMethod(method, state string) string {
	return "calls " + shortName(method) + " on " + state + outOfSight
}

func callsOut(function string, does *effect) string { return shortName(function) + " " + does.text }

func callsUnknown(function string) string {
	return "calls " + shortName(function) + " of an unknown library, which may have an effect" + onEveryAttempt +
		"call it outside the closure, or name its package in -pure"
}

// A level says who is told of a finding.
type level int

const (
	none   level = iota
	doubt        // those who ask for -strict
	breach       // also users of txretry, whose closures promise to touch only the Tx
	harm         // everybody
)

// Past this many calls, some branch on the way is most likely never taken.
const maxDistance = 6

type finding struct {
	at      site
	level   level
	message string
	// passedIn holds if the finding depends on what the root captured or was given.
	passedIn bool
	// once is set if one report for the variable is enough.
	once *variable
}

// chain lists the calls from the root down to the finding.
func (f finding) chain() []site {
	var sites []site
	for at := f.at; at.frame != nil; at = at.frame.caller {
		sites = append(sites, at)
	}
	slices.Reverse(sites)
	return sites
}

type report struct {
	analysis.Diagnostic
	level level
	depth int
}

// A reporter keeps one report for each line: the gravest, and then the most direct.
type reporter struct {
	pass    *analysis.Pass
	byLine  map[token.Pos]report
	covered map[*variable]bool
}

func newReporter(pass *analysis.Pass) reporter {
	return reporter{pass: pass, byLine: map[token.Pos]report{}, covered: map[*variable]bool{}}
}

// add puts a finding on the last line of the root that leads to it.
func (r reporter) add(start root, found finding) {
	least := harm
	if flags.strict {
		least = doubt
	} else if start.retry&viaTxretry != 0 {
		least = breach
	}
	chain := found.chain()
	if len(chain) > maxDistance || found.at.frame != nil && found.at.frame.unlikely {
		found.level = min(found.level, breach)
	}
	if found.level < least || r.covered[found.once] || slices.ContainsFunc(chain, func(at site) bool { return at.step.Ignored }) {
		return
	}
	if found.once != nil {
		r.covered[found.once] = true
	}
	chain = slices.DeleteFunc(chain, func(at site) bool { return at.frame.body.Outermost == "" })
	next := report{analysis.Diagnostic{Pos: start.pos, Message: found.message}, found.level, len(chain)}
	for _, at := range chain {
		b := at.frame.body
		if b.Outermost == chain[0].frame.body.Outermost && b.Package == r.pass.Pkg.Path() {
			next.Pos = at.step.pos
		} else if b.TakesTx && b.Name == b.Outermost && !found.passedIn {
			return // that function is a root too, and has the report
		}
		if len(chain) > 1 {
			next.Message += fmt.Sprintf("\n\tin %s (%s)", shortName(b.Name), at.step.Where)
		}
	}
	line := next.Pos - token.Pos(r.pass.Fset.PositionFor(next.Pos, false).Column)
	if kept, taken := r.byLine[line]; !taken || cmp.Or(cmp.Compare(next.level, kept.level), cmp.Compare(kept.depth, next.depth)) > 0 {
		r.byLine[line] = next
	}
}

func (r reporter) flush() {
	for _, line := range slices.Sorted(maps.Keys(r.byLine)) {
		r.pass.Report(r.byLine[line].Diagnostic)
	}
}
