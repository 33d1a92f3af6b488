package retrycheck

import (
	"go/types"

	"golang.org/x/tools/go/ssa"
)

func (b *builder) call(call *ssa.CallCommon, to register) {
	if builtin, ok := call.Value.(*ssa.Builtin); ok {
		b.builtin(builtin.Name(), call.Args, to)
		return
	}
	signature := call.Signature()
	s := step{To: to, Args: b.values(call.Args), Trusted: takesTx(signature) || isClock(signature)}
	for i, arg := range call.Args {
		if _, ok := arg.Type().Underlying().(*types.Signature); ok {
			s.Callbacks = append(s.Callbacks, i)
		}
	}
	switch fn, static := call.Value.(*ssa.Function); {
	case call.IsInvoke():
		s.Op, s.From = opInvoke, b.value(call.Value)
		s.Name, s.Method = objectName(call.Method), call.Method.Name()
		s.Implementations = b.implementations(call.Value.Type(), call.Method)
	case static:
		s.Op, s.Name = opCall, b.function(fn)
	default:
		s.Op, s.From = opCallValue, b.value(call.Value)
	}
	b.emit(s)
}

// implementations lists what a call of method can reach, if an unexported
// method confines the interface to the types of this package.
func (b *builder) implementations(t types.Type, method *types.Func) []string {
	iface, ok := t.Underlying().(*types.Interface)
	if !ok || !b.sealed(iface) {
		return nil
	}
	var found []string
	scope := b.pass.Pkg.Scope()
	for _, name := range scope.Names() {
		declared, ok := scope.Lookup(name).(*types.TypeName)
		if !ok || types.IsInterface(declared.Type()) {
			continue
		}
		for _, candidate := range []types.Type{declared.Type(), types.NewPointer(declared.Type())} {
			if methods := b.prog.MethodSets.MethodSet(candidate); hasMethods(methods, iface) {
				found = append(found, b.method(methods.Lookup(method.Pkg(), method.Name())))
				break
			}
		}
	}
	return found
}

func (b *builder) sealed(iface *types.Interface) bool {
	for method := range iface.Methods() {
		if !method.Exported() && method.Pkg() == b.pass.Pkg {
			return true
		}
	}
	return false
}

// hasMethods goes by names, as types.Implements is not defined for generic types.
func hasMethods(methods *types.MethodSet, iface *types.Interface) bool {
	for wanted := range iface.Methods() {
		if methods.Lookup(wanted.Pkg(), wanted.Name()) == nil {
			return false
		}
	}
	return true
}

func (b *builder) builtin(name string, args []ssa.Value, to register) {
	switch name {
	case "append":
		first := b.value(args[0])
		if slice, ok := args[0].(*ssa.Slice); !ok || slice.Max == nil {
			// With capacity to spare, append writes to the array it was given.
			b.move(opCopy, to, first, 0)
		}
		b.emit(step{Op: opAllocate, To: to})
		b.store(to, b.load(first))
		b.store(to, b.load(b.value(args[1])))
	case "copy":
		b.store(b.value(args[0]), b.load(b.value(args[1])))
	case "delete", "clear":
		b.store(b.value(args[0]), inert)
	case "close":
		b.emit(step{Op: opEffect, Name: closesChannel})
	case "ssa:wrapnilchk":
		b.move(opCopy, to, b.value(args[0]), 0)
	}
}
