package retrycheck

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

const theReceiver = "the receiver"

// arguments returns what the root's parameters point to.
func (w *walk) arguments() []*cell {
	r := w.root
	args := make([]*cell, len(r.fn.Params))
	for i, param := range r.fn.Params {
		outside := &variable{name: "parameter " + param.Name(), given: true, context: isContext(param.Type())}
		switch t := param.Type(); {
		case isTransaction(t):
			args[i] = w.tx
		case isContext(t) && takesTx(r.fn.Signature) && (r.handler || r.call != nil):
			args[i] = outsideCell(outside)
		case r.call != nil && !isContext(t):
			args[i] = w.tx // what a retry function hands over belongs to the attempt
		case !r.handler:
			args[i] = opaqueCell()
		case i == 0 && r.fn.Signature.Recv() != nil:
			args[i] = outsideCell(&variable{name: theReceiver, given: true, receiver: true})
		case isScratch(t):
			args[i] = opaqueCell()
		default:
			args[i] = outsideCell(outside)
		}
	}
	return args
}

// isScratch holds for a pointer to an unexported type, which is how a package
// passes an attempt's working state to a table of its own functions. Only that
// package can call them, so they are followed from the call.
func isScratch(t types.Type) bool {
	_, pointer := t.(*types.Pointer)
	named := namedType(t)
	return pointer && named != nil && !named.Exported()
}

// hasHandle holds if the root is handed its transaction, in whatever form. If
// not, it has captured the transaction, or finds it in the context.
func (r root) hasHandle() bool { return takes(r.fn.Signature, isHandle) }

// closureCell describes a function value made before the attempt began.
// variables gives each captured variable one cell, however many closures share it.
func (w *walk) closureCell(fn *ssa.Function, closure *ssa.MakeClosure, variables map[ssa.Value]*cell) *cell {
	c := &cell{function: w.code.nameOf(fn)}
	for i, captured := range fn.FreeVars {
		if isWrapper(fn) {
			w.assign(w.field(c, i), outsideCell(&variable{name: theReceiver, given: true, receiver: true}))
			continue
		}
		declared := declaration(closure.Bindings[i])
		if variables[declared] == nil {
			w.capture(declared, captured.Name(), variables)
		}
		w.point(w.field(c, i), variables[declared])
	}
	return c
}

func (w *walk) capture(declared ssa.Value, name string, variables map[ssa.Value]*cell) {
	v := &variable{name: "captured variable " + name, dead: !w.root.usedLater(declared), context: isContext(pointedTo(declared))}
	c := outsideCell(v)
	variables[declared] = c
	if w.root.declaredInLoop(declared) || w.root.resetByCallback(declared) {
		variables[declared] = opaqueCell()
		return
	}
	w.emptyFields(c, declared)
	values := assignedTo(declared)
	if len(values) == 0 {
		return
	}
	if param, ok := values[0].(*ssa.Parameter); ok {
		fn := param.Parent()
		v.given, v.receiver = true, fn.Signature.Recv() != nil && fn.Params[0] == param
		if key, ok := callbackParameter(param); ok && w.code.retries[key]&repeats != 0 {
			variables[declared] = opaqueCell() // each caller's function is a root of its own
		}
	} else if helper, made := functionIn(values[0]); helper != nil && len(values) == 1 {
		c.pointee = w.closureCell(helper, made, variables)
	} else if len(values) == 1 && isLiteral(values[0]) {
		w.emptyFields(w.original(c), values[0])
	} else if index, ok := requestBody(values[0]); ok {
		v.body = w.part(w.original(c), index)
	} else if !isLiteralValue(values[0]) {
		v.madeElsewhere = true
	}
}

// declaredInLoop holds for a variable that a loop around the call makes anew.
func (r root) declaredInLoop(declared ssa.Value) bool {
	instruction, ok := declared.(ssa.Instruction)
	return r.inPlace && ok && declared.Parent() == r.call.Parent() &&
		reachable(r.call.Block(), func(b *ssa.BasicBlock) []*ssa.BasicBlock { return b.Succs })[instruction.Block()]
}

// resetByCallback holds if the retry function is also handed a func() that
// captures the variable, which is how some reset state before each attempt.
func (r root) resetByCallback(declared ssa.Value) bool {
	return r.call != nil && slices.ContainsFunc(aliases(declared), func(alias ssa.Value) bool {
		fn := alias.Parent()
		return fn != r.fn && fn.Signature.Params().Len()+fn.Signature.Results().Len() == 0 && alias != declared &&
			slices.ContainsFunc(r.call.Call.Args, func(arg ssa.Value) bool {
				return slices.ContainsFunc(origins(arg, map[ssa.Value]bool{}), func(origin ssa.Value) bool {
					passed, _ := functionIn(origin)
					return passed == fn
				})
			})
	})
}

// usedLater holds unless the variable is surely not read after the last attempt.
func (r root) usedLater(declared ssa.Value) bool {
	if r.call == nil || declared.Parent() != r.call.Parent() {
		return true
	}
	used := false
	// scan returns the blocks to go on with, unless the variable is overwritten.
	scan := func(b *ssa.BasicBlock, from int) []*ssa.BasicBlock {
		for _, instruction := range b.Instrs[from:] {
			if store, ok := instruction.(*ssa.Store); ok && store.Addr == declared {
				return nil
			}
			used = used || slices.Contains(*declared.Referrers(), instruction)
		}
		return b.Succs
	}
	seen := map[*ssa.BasicBlock]bool{}
	for _, next := range scan(r.call.Block(), slices.Index(r.call.Block().Instrs, ssa.Instruction(r.call))) {
		spread(seen, next, func(b *ssa.BasicBlock) []*ssa.BasicBlock { return scan(b, 0) })
	}
	return used
}
