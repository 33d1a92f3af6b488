package retrycheck

import (
	"go/token"
	"go/types"
	"iter"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ssa"
)

func instructions(fn *ssa.Function) iter.Seq[ssa.Instruction] {
	return func(yield func(ssa.Instruction) bool) {
		for _, b := range fn.Blocks {
			for _, instruction := range b.Instrs {
				if !yield(instruction) {
					return
				}
			}
		}
	}
}

// reachable returns start and the blocks that next leads to from there.
func reachable(start *ssa.BasicBlock, next func(*ssa.BasicBlock) []*ssa.BasicBlock) map[*ssa.BasicBlock]bool {
	seen := map[*ssa.BasicBlock]bool{}
	spread(seen, start, next)
	return seen
}

func spread(seen map[*ssa.BasicBlock]bool, b *ssa.BasicBlock, next func(*ssa.BasicBlock) []*ssa.BasicBlock) {
	if !seen[b] {
		seen[b] = true
		for _, neighbour := range next(b) {
			spread(seen, neighbour, next)
		}
	}
}

func predecessors(b *ssa.BasicBlock) []*ssa.BasicBlock { return b.Preds }

func last(b *ssa.BasicBlock) ssa.Instruction { return b.Instrs[len(b.Instrs)-1] }

func condition(b *ssa.BasicBlock) ssa.Value {
	if branch, ok := last(b).(*ssa.If); ok {
		return branch.Cond
	}
	return nil
}

func isNil(v ssa.Value) bool {
	constant, ok := v.(*ssa.Const)
	return ok && constant.IsNil()
}

// nilTest returns the value that a block compares with nil, and the successor in which it is nil.
func nilTest(b *ssa.BasicBlock) (value ssa.Value, onNil int) {
	test, ok := condition(b).(*ssa.BinOp)
	switch {
	case !ok || !isNil(test.Y):
		return nil, 0
	case test.Op == token.EQL:
		return test.X, 0
	default:
		return test.X, 1
	}
}

// errorTest returns the error on which a block branches, and the successor in
// which that is surely not nil.
func errorTest(b *ssa.BasicBlock) (err ssa.Value, onError int) {
	switch test := condition(b).(type) {
	case *ssa.BinOp:
		if !isError(test.X.Type()) {
			return nil, 0
		}
		if isNil(test.Y) == (test.Op == token.EQL) {
			return test.X, 1
		}
		return test.X, 0
	case *ssa.Call:
		if name := calleeName(&test.Call); name == "errors.Is" || name == "errors.As" {
			return test.Call.Args[0], 0
		}
	}
	return nil, 0
}

// endings returns the blocks from which fn can succeed, and those from which it can fail.
func endings(fn *ssa.Function) (succeeds, fails map[*ssa.BasicBlock]bool) {
	succeeds, fails = map[*ssa.BasicBlock]bool{}, map[*ssa.BasicBlock]bool{}
	for _, b := range fn.Blocks {
		exit, ok := last(b).(*ssa.Return)
		if !ok {
			continue
		}
		err := returnedError(exit)
		if (err == nil || !isFailure(err, b)) && !afterFailedQuery(b) {
			spread(succeeds, b, predecessors)
		}
		if err != nil {
			spread(fails, b, predecessors)
		}
	}
	return succeeds, fails
}

// returnedError is nil if the statement returns no error.
func returnedError(exit *ssa.Return) ssa.Value {
	if !returnsError(exit.Parent().Signature) {
		return nil
	}
	err := exit.Results[len(exit.Results)-1]
	// With a defer or a named result, the value goes through a variable.
	if load, ok := err.(*ssa.UnOp); ok {
		for _, instruction := range exit.Block().Instrs {
			if store, ok := instruction.(*ssa.Store); ok && store.Addr == load.X {
				err = store.Val
			}
		}
	}
	if isNil(err) {
		return nil
	}
	return err
}

var errorConstructor = regexp.MustCompile(`\.([nN]ew\w*|[eE]rr[A-Z]\w*|\w*Errorf?)$`)

// isFailure holds if err, returned from b, is taken to be not nil.
func isFailure(err ssa.Value, b *ssa.BasicBlock) bool {
	switch err := err.(type) {
	case *ssa.MakeInterface:
		return true
	case *ssa.UnOp:
		if _, sentinel := err.X.(*ssa.Global); sentinel {
			return true
		}
	case *ssa.Call:
		if errorConstructor.MatchString(calleeName(&err.Call)) && !takes(err.Call.Signature(), isError) && len(err.Call.Args) > 0 {
			return true
		}
	}
	for test, way := range guards(b) {
		if tested, onError := errorTest(test); tested != nil && way == onError {
			return true
		}
	}
	return false
}

// fallsThroughToFailure holds for the way past "if err == nil { ... }" when err is then returned.
func fallsThroughToFailure(from *ssa.BasicBlock, way int) bool {
	err, onError := errorTest(from)
	if err == nil || way != onError || len(from.Succs[way].Preds) == 1 {
		return false
	}
	is := func(v ssa.Value) bool {
		a, loadsA := v.(*ssa.UnOp)
		b, loadsB := err.(*ssa.UnOp)
		return v == err || loadsA && loadsB && a.X == b.X
	}
	for range from.Parent().Blocks { // no way is longer
		b := from.Succs[way]
		for _, instruction := range b.Instrs {
			if phi, ok := instruction.(*ssa.Phi); ok && phi.Edges[slices.Index(b.Preds, from)] == err {
				err = phi
			}
		}
		if exit, ok := last(b).(*ssa.Return); ok {
			return is(returnedError(exit))
		}
		from, way = b, 0
		if tested, onNil := nilTest(b); is(tested) {
			way = 1 - onNil
		} else if len(b.Succs) != 1 {
			return false
		}
	}
	return false
}

// guards yields the branches that control must have taken to reach b, each with the way it went.
func guards(b *ssa.BasicBlock) iter.Seq2[*ssa.BasicBlock, int] {
	return func(yield func(*ssa.BasicBlock, int) bool) {
		for ; b != nil; b = b.Idom() {
			if len(b.Preds) == 1 && !yield(b.Preds[0], slices.Index(b.Preds[0].Succs, b)) {
				return
			}
		}
	}
}

// missingTransaction returns tx for the else branch of "if tx != nil".
func missingTransaction(b *ssa.BasicBlock) ssa.Value {
	for test, way := range guards(b) {
		if tx, onNil := nilTest(test); tx != nil && isTransaction(tx.Type()) && way == onNil {
			return tx
		}
	}
	return nil
}

// afterFailedQuery holds where a call that returns rows has failed. Code often
// lets ErrNoRows pass there, which such a call never returns.
func afterFailedQuery(b *ssa.BasicBlock) bool {
	for test, way := range guards(b) {
		tested, onError := errorTest(test)
		if err, ok := tested.(*ssa.Extract); ok && way == onError {
			if results, ok := err.Tuple.Type().(*types.Tuple); ok && lastName(typeName(results.At(0).Type())) == "Rows" {
				return true
			}
		}
	}
	return false
}

// commitBlocks returns the blocks of fn that come before a commit.
func commitBlocks(fn *ssa.Function) map[*ssa.BasicBlock]bool {
	before := map[*ssa.BasicBlock]bool{}
	for instruction := range instructions(fn) {
		if call, ok := instruction.(*ssa.Call); ok && isCommit(call) {
			spread(before, call.Block(), predecessors)
		}
	}
	return before
}

func isCommit(call *ssa.Call) bool { return lastName(calleeName(&call.Call)) == "Commit" }

// commits holds if fn or a literal in it, such as a deferred one, commits a transaction.
func commits(fn *ssa.Function) bool {
	return len(commitBlocks(fn)) > 0 || slices.ContainsFunc(fn.AnonFuncs, commits)
}

// aliases returns a variable's address as each literal that captures it knows it.
func aliases(address ssa.Value) []ssa.Value {
	if address.Referrers() == nil {
		return nil
	}
	all := []ssa.Value{address}
	for _, use := range *address.Referrers() {
		if closure, ok := use.(*ssa.MakeClosure); ok {
			all = append(all, aliases(closureFunction(closure).FreeVars[slices.Index(closure.Bindings, address)])...)
		}
	}
	return all
}

func loadsOf(address ssa.Value) (loads []ssa.Value) {
	for _, alias := range aliases(address) {
		for _, use := range *alias.Referrers() {
			if load, ok := use.(*ssa.UnOp); ok {
				loads = append(loads, load)
			}
		}
	}
	return loads
}
