package retrycheck

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// A root is a function that may run more than once. A walk starts from it.
type root struct {
	fn      *ssa.Function // nil if the retried function is out of sight
	closure *ssa.MakeClosure
	pos     token.Pos
	retry   retry
	// because is the retry function or the transaction type that makes it a root.
	because string
	// call hands it to a retry function. Without one, the root takes a Tx.
	call *ssa.Call
	// inPlace holds if the loop is around the call, and not inside it.
	inPlace bool
	// A handler is used as a value or through an interface, so its callers are
	// out of sight. If a root is only declared, each caller judges what it passes.
	handler bool
}

func findRoots(code *program, functions []*ssa.Function) []root {
	var roots []root
	retried := map[*ssa.Function]bool{}
	for _, fn := range functions {
		for instruction := range instructions(fn) {
			if call, ok := instruction.(*ssa.Call); ok {
				for _, r := range retriedBy(code, call) {
					roots = append(roots, r)
					retried[r.fn] = true
				}
			}
		}
	}
	for _, fn := range functions {
		if fn.Parent() == nil && takesTx(fn.Signature) && !retried[fn] {
			roots = append(roots, takerOfTx(fn, nil, fn.Pos()))
		}
		if insideAttempt(fn, retried) {
			continue // its function values are followed with what they really captured
		}
		for instruction := range instructions(fn) {
			roots = append(roots, slices.DeleteFunc(handlersIn(instruction), func(r root) bool { return retried[r.fn] })...)
		}
	}
	return roots
}

func insideAttempt(fn *ssa.Function, retried map[*ssa.Function]bool) bool {
	return fn != nil && (retried[fn] || takesTx(fn.Signature) || insideAttempt(fn.Parent(), retried))
}

// retriedBy returns the functions that a call retries.
func retriedBy(code *program, call *ssa.Call) (roots []root) {
	for i, arg := range call.Call.Args {
		r := root{pos: call.Pos(), retry: code.retryOf(&call.Call, i), because: calleeName(&call.Call), call: call}
		if r.retry == inTransaction && retriedInPlace(call) {
			r.retry, r.inPlace = retriesTransaction, true
		}
		if r.retry&repeats == 0 {
			continue
		}
		for _, origin := range origins(arg, map[ssa.Value]bool{}) {
			if r.fn, r.closure = functionIn(origin); r.fn != nil {
				r.fn = generic(r.fn)
			}
			roots = append(roots, r)
		}
	}
	return roots
}

// origins follows a function value back through variables and constructors.
func origins(value ssa.Value, seen map[ssa.Value]bool) []ssa.Value {
	if seen[value] || isNil(value) {
		return nil
	}
	seen[value] = true
	var earlier []ssa.Value
	switch v := value.(type) {
	case *ssa.ChangeType:
		earlier = []ssa.Value{v.X}
	case *ssa.Phi:
		earlier = v.Edges
	case *ssa.UnOp:
		earlier = assignedTo(v.X)
	case *ssa.Call:
		if callee := v.Call.StaticCallee(); callee != nil && v.Call.Signature().Results().Len() == 1 {
			for instruction := range instructions(generic(callee)) {
				if exit, ok := instruction.(*ssa.Return); ok {
					earlier = append(earlier, exit.Results[0])
				}
			}
		}
	}
	if len(earlier) == 0 {
		return []ssa.Value{value}
	}
	var found []ssa.Value
	for _, v := range earlier {
		found = append(found, origins(v, seen)...)
	}
	return found
}

// declaration returns the variable that a literal's free variable stands for.
func declaration(address ssa.Value) ssa.Value {
	if free, ok := address.(*ssa.FreeVar); ok && free.Parent().Parent() != nil {
		literal := free.Parent()
		for instruction := range instructions(literal.Parent()) {
			if closure, ok := instruction.(*ssa.MakeClosure); ok && closure.Fn == literal {
				return declaration(closure.Bindings[slices.Index(literal.FreeVars, free)])
			}
		}
	}
	return address
}

// assignedTo returns what the declaring function stores in a local variable.
func assignedTo(address ssa.Value) (values []ssa.Value) {
	if variable, ok := declaration(address).(*ssa.Alloc); ok {
		for _, store := range storesTo(variable) {
			values = append(values, store.Val)
		}
	}
	return values
}

func functionIn(value ssa.Value) (*ssa.Function, *ssa.MakeClosure) {
	switch value := value.(type) {
	case *ssa.Function:
		return value, nil
	case *ssa.MakeClosure:
		return closureFunction(value), value
	}
	return nil, nil
}

func takerOfTx(fn *ssa.Function, closure *ssa.MakeClosure, pos token.Pos) root {
	r := root{fn: generic(fn), closure: closure, pos: pos, retry: retriesTransaction}
	for param := range fn.Signature.Params().Variables() {
		if isTx(param.Type()) {
			r.because = typeName(param.Type())
		}
	}
	if r.because == txretryPath+".Tx" {
		r.retry |= viaTxretry
	}
	return r
}

func handlersIn(instruction ssa.Instruction) []root {
	var handlers []root
	add := func(fn *ssa.Function, closure *ssa.MakeClosure) {
		if fn == nil || !takesTx(fn.Signature) {
			return
		}
		pos := instruction.Pos()
		if !pos.IsValid() {
			pos = instruction.Parent().Pos()
		}
		handler := takerOfTx(fn, closure, pos)
		handler.handler = true
		handlers = append(handlers, handler)
	}
	switch in := instruction.(type) {
	case *ssa.MakeClosure:
		add(closureFunction(in), in)
		return handlers
	case *ssa.MakeInterface:
		if iface, ok := in.Type().Underlying().(*types.Interface); ok {
			prog := in.Parent().Prog
			for method := range iface.Methods() {
				if selection := prog.MethodSets.MethodSet(in.X.Type()).Lookup(method.Pkg(), method.Name()); selection != nil && takesTx(method.Signature()) {
					add(prog.MethodValue(selection), nil)
				}
			}
		}
	}
	call, isCall := instruction.(ssa.CallInstruction)
	for _, operand := range instruction.Operands(nil) {
		fn, ok := (*operand).(*ssa.Function)
		if ok && (!isCall || operand != &call.Common().Value || fn.Parent() != nil) {
			add(fn, nil)
		}
	}
	return handlers
}
