package retrycheck

import (
	"slices"

	"golang.org/x/tools/go/ssa"
)

// retriedInPlace tells a retry loop from an iteration, which also calls a
// function many times: a retry ends on success, and comes round after a failure
// of the call or of the commit.
func retriedInPlace(call *ssa.Call) bool {
	for instruction := range instructions(call.Parent()) {
		if failing, ok := instruction.(*ssa.Call); ok && (failing == call || isCommit(failing)) && retriedOnFailure(call, failing) {
			return true
		}
	}
	return false
}

func retriedOnFailure(call, failing *ssa.Call) bool {
	if !returnsError(failing.Call.Signature()) {
		return false
	}
	outcome := map[ssa.Value]bool{}
	derive(failing, outcome)
	assume := func(failed bool) func(*ssa.BasicBlock) []*ssa.BasicBlock {
		return func(b *ssa.BasicBlock) []*ssa.BasicBlock {
			if err, onNil := nilTest(b); outcome[err] && isError(err.Type()) {
				if failed {
					return b.Succs[1-onNil:][:1]
				}
				return b.Succs[onNil:][:1]
			}
			return b.Succs
		}
	}
	if !comesRound(call, failing.Block(), assume(true)) {
		return false
	}
	onSuccess := assume(false)
	for b := range reachable(failing.Block(), onSuccess) {
		if outcome[condition(b)] && slices.ContainsFunc(onSuccess(b), func(next *ssa.BasicBlock) bool {
			return next != call.Block() && !goesAgain(next) && !comesRound(call, next, onSuccess)
		}) {
			return true
		}
	}
	return false
}

// comesRound holds if the call can be made again after the block from.
func comesRound(call *ssa.Call, from *ssa.BasicBlock, successors func(*ssa.BasicBlock) []*ssa.BasicBlock) bool {
	for b := range reachable(from, successors) {
		if slices.Contains(successors(b), call.Block()) || b != call.Block() && goesAgain(b) {
			return true
		}
	}
	return false
}

// goesAgain finds the loops that are no cycle of blocks: recursion, and the
// body of a range over a function.
func goesAgain(b *ssa.BasicBlock) bool {
	return slices.ContainsFunc(b.Instrs, func(instruction ssa.Instruction) bool {
		switch in := instruction.(type) {
		case *ssa.Call:
			callee := in.Call.StaticCallee()
			return callee != nil && generic(callee) == b.Parent()
		case *ssa.Return:
			return isLoopBody(b.Parent()) && in.Results[0].Name() == "true:bool"
		}
		return false
	})
}

// derive collects the values that are computed from value.
func derive(value ssa.Value, derived map[ssa.Value]bool) {
	if derived[value] {
		return
	}
	derived[value] = true
	for _, use := range *value.Referrers() {
		switch use := use.(type) {
		case *ssa.Store:
			for _, load := range loadsOf(use.Addr) {
				derive(load, derived)
			}
		case ssa.Value:
			derive(use, derived)
		}
	}
}
