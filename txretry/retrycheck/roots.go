package retrycheck

import (
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ssa"
)

// A root is a function from which a walk starts.
type root struct {
	fn  *ssa.Function
	pos token.Pos
	// A handler is used as a value or through an interface, so its callers are
	// out of sight. For any other root, each caller judges what it passes.
	handler bool
	closure *ssa.MakeClosure
}

func findRoots(functions []*ssa.Function) []root {
	var roots []root
	for _, fn := range functions {
		if isWrapper(fn) {
			continue
		}
		if fn.Parent() == nil && takesTx(fn.Signature) {
			roots = append(roots, root{fn: fn, pos: fn.Pos()})
		}
		if insideAttempt(fn) {
			continue // its function values are followed with what they really captured
		}
		for _, block := range fn.Blocks {
			for _, instruction := range block.Instrs {
				roots = append(roots, handlersIn(instruction)...)
			}
		}
	}
	return roots
}

func insideAttempt(fn *ssa.Function) bool {
	return fn != nil && (takesTx(fn.Signature) || insideAttempt(fn.Parent()))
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
		handlers = append(handlers, root{fn: generic(fn), pos: pos, handler: true, closure: closure})
	}
	switch in := instruction.(type) {
	case *ssa.MakeClosure:
		add(closureFunction(in), in)
		return handlers
	case *ssa.MakeInterface:
		if iface, ok := in.Type().Underlying().(*types.Interface); ok {
			prog := in.Parent().Prog
			for method := range iface.Methods() {
				if selection := prog.MethodSets.MethodSet(in.X.Type()).Lookup(method.Pkg(), method.Name()); selection != nil {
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

// arguments returns what the root's parameters point to.
func (r root) arguments() []*cell {
	args := make([]*cell, len(r.fn.Params))
	for i, param := range r.fn.Params {
		switch {
		case !r.handler || isTx(param.Type()):
			args[i] = opaqueCell()
		case i == 0 && r.fn.Signature.Recv() != nil:
			args[i] = outsideCell(theReceiver)
		case isScratch(param.Type()):
			args[i] = opaqueCell()
		default:
			args[i] = outsideCell("parameter " + param.Name())
		}
	}
	return args
}

const theReceiver = "the receiver"

// isScratch holds for a pointer to an unexported type, which is how a package
// passes an attempt's working state to a table of its own functions.
func isScratch(t types.Type) bool {
	_, pointer := t.(*types.Pointer)
	named := namedType(t)
	return pointer && named != nil && !named.Exported()
}

// closureCell describes a function value made before the attempt began. seen
// ends the search when a local function refers to itself.
func (m *memory) closureCell(fn *ssa.Function, closure *ssa.MakeClosure, seen map[ssa.Value]bool) *cell {
	c := &cell{function: functionName(fn)}
	for i, captured := range fn.FreeVars {
		variable := outsideCell("captured variable " + captured.Name())
		if isWrapper(fn) {
			variable.outside = theReceiver
		} else if binding := closure.Bindings[i]; !seen[binding] {
			seen[binding] = true
			if helper, made := soleFunction(binding); helper != nil {
				variable.targets = []*cell{m.closureCell(helper, made, seen)}
			}
			delete(seen, binding)
		}
		m.point(m.field(c, i), variable)
	}
	return c
}

// soleFunction returns the function in a variable that is assigned only once.
func soleFunction(variable ssa.Value) (*ssa.Function, *ssa.MakeClosure) {
	if _, local := variable.(*ssa.Alloc); !local {
		return nil, nil
	}
	if stores := storesTo(variable); len(stores) == 1 {
		switch value := stores[0].Val.(type) {
		case *ssa.Function:
			return value, nil
		case *ssa.MakeClosure:
			return closureFunction(value), value
		}
	}
	return nil, nil
}
