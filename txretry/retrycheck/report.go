package retrycheck

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

const (
	onEveryAttempt = " on every attempt: "
	useTheOutbox   = "write an outbox row instead, or do it outside Run"
	useTheResult   = "keep it local and return it from the closure"

	startsGoroutine = "starts a goroutine" + onEveryAttempt + useTheOutbox
	sendsOnChannel  = "sends on a channel" + onEveryAttempt + useTheOutbox
	closesChannel   = "closes a channel" + onEveryAttempt + "close it after Run returns"
	outOfSight      = ", which may have an effect" + onEveryAttempt + "call a concrete function, pass it the Tx, or call it outside Run"
)

func writes(state string) string { return "writes to " + state + onEveryAttempt + useTheResult }

func receives(state string) string {
	return "receives from a channel in " + state + onEveryAttempt + "receive before Run"
}

func writesThrough(function string) func(string) string {
	return func(state string) string { return writes(state + " with " + shortName(function)) }
}

func hidesFunction(state string) string { return "calls a function value in " + state + outOfSight }

func hidesMethod(method string) func(string) string {
	return func(state string) string { return "calls " + shortName(method) + " on " + state + outOfSight }
}

func callsOut(function string, does effect) string {
	return shortName(function) + " " + string(does)
}

func callsUnknown(function string) string {
	return "calls " + shortName(function) + " of an unknown library, which may have an effect" + onEveryAttempt +
		"call it outside Run, or name its package in -pure"
}

type finding struct {
	at      site
	message string
	// passedIn holds if the finding depends on what the root captured or was given.
	passedIn bool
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

type reportKey struct{ where, message string }

type reporter struct {
	pass *analysis.Pass
	seen map[reportKey]bool
}

// report puts a finding on the last line of the root that leads to it.
func (r reporter) report(start root, found finding) {
	chain := found.chain()
	if slices.ContainsFunc(chain, func(at site) bool { return at.step.Ignored }) {
		return
	}
	chain = slices.DeleteFunc(chain, func(at site) bool { return at.frame.body.Outermost == "" })
	pos, text := start.pos, found.message
	for _, at := range chain {
		b := at.frame.body
		if b.Outermost == chain[0].frame.body.Outermost && b.Package == r.pass.Pkg.Path() {
			pos = at.step.pos
		} else if b.TakesTx && b.Name == b.Outermost && !found.passedIn {
			return // that function is a root too, and has the report
		}
		if len(chain) > 1 {
			text += fmt.Sprintf("\n\tin %s (%s)", shortName(b.Name), at.step.Where)
		}
	}
	position := r.pass.Fset.Position(pos)
	headline, _, _ := strings.Cut(text, "\n")
	key := reportKey{fmt.Sprint(position.Filename, ":", position.Line), headline}
	if !r.seen[key] {
		r.seen[key] = true
		r.pass.Report(analysis.Diagnostic{Pos: pos, Message: text})
	}
}
