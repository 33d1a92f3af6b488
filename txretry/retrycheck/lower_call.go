package retrycheck

import (
	"go/constant"
	"go/types"
	"regexp"

	"golang.org/x/tools/go/ssa"
)

func (b *builder) call(call *ssa.CallCommon, to register, used bool) {
	if builtin, ok := call.Value.(*ssa.Builtin); ok {
		b.builtin(builtin.Name(), call.Args, to)
		return
	}
	s := step{To: to, Args: b.values(call.Args), Traits: traitsOf(call)}
	if used {
		s.Traits |= resultUsed
	}
	for i, arg := range call.Args {
		if r := roleOf(arg.Type()); r != 0 {
			if s.Roles == nil {
				s.Roles = map[int]role{}
			}
			s.Roles[i] = r
		}
	}
	switch fn, static := call.Value.(*ssa.Function); {
	case call.IsInvoke():
		s.Op, s.From, s.Handler = opInvoke, b.value(call.Value), handlerKey(call.Signature())
		s.Name, s.Method, s.Interface = objectName(call.Method), call.Method.Name(), b.interfaceType(call.Value.Type())
		if b.isSealed(call.Value.Type()) {
			s.Traits |= sealed
		}
	case static:
		s.Op, s.Name = opCall, b.function(fn)
	default:
		s.Op, s.From, s.Handler = opCallValue, b.value(call.Value), handlerKey(call.Signature())
		s.Method = variableName(call.Value)
	}
	b.emit(s)
}

var writingSQL = regexp.MustCompile(`(?i)\b(insert\s+into|delete\s+from|update\s+\S+\s+set)\b`)

func traitsOf(call *ssa.CallCommon) (traits trait) {
	signature := call.Signature()
	for _, arg := range call.Args {
		switch text, _ := arg.(*ssa.Const); {
		case isTransaction(arg.Type()):
			traits |= passesTx
		case isContext(arg.Type()):
			traits |= passesContext
		case text != nil && text.Value != nil && text.Value.Kind() == constant.String && writingSQL.MatchString(constant.StringVal(text.Value)):
			traits |= modifies
		}
	}
	if isClock(signature) {
		traits |= clock
	}
	if n := signature.Results().Len(); n == 0 || n == 1 && returnsError(signature) {
		traits |= command
	}
	return traits
}

// roleOf is given the type of a parameter, to which SSA has converted the argument.
func roleOf(t types.Type) role {
	switch shape := t.Underlying().(type) {
	case *types.Signature:
		return callback
	case *types.Slice:
		if types.IsInterface(shape.Elem()) && roleOf(shape.Elem()) == source {
			return sources
		}
	case *types.Interface:
		switch {
		case streams(shape, "Read"), lastName(typeName(t)) == "CopyFromSource":
			return source
		case streams(shape, "Write"):
			return sink
		}
	}
	return 0
}

func streams(iface *types.Interface, name string) bool {
	for method := range iface.Methods() {
		if params := method.Signature().Params(); method.Name() == name {
			return params.Len() == 1 && params.At(0).Type().String() == "[]byte"
		}
	}
	return false
}

// variableName returns the variable or field that a value was read from.
func variableName(value ssa.Value) string {
	switch v := value.(type) {
	case *ssa.UnOp:
		return variableName(v.X)
	case *ssa.FieldAddr:
		if pointer, ok := v.X.Type().Underlying().(*types.Pointer); ok {
			if fields, ok := pointer.Elem().Underlying().(*types.Struct); ok {
				return fields.Field(v.Field).Name()
			}
		}
	case *ssa.FreeVar, *ssa.Parameter, *ssa.Global:
		return v.Name()
	}
	return ""
}

func (b *builder) isSealed(t types.Type) bool {
	if iface, ok := t.Underlying().(*types.Interface); ok {
		for method := range iface.Methods() {
			if !method.Exported() && method.Pkg() == b.pass.Pkg {
				return true
			}
		}
	}
	return false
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
		b.store(to, b.load(first, moves), moves)
		b.store(to, b.load(b.value(args[1]), moves), extends)
	case "copy":
		b.store(b.value(args[0]), b.load(b.value(args[1]), reads), b.storeAccess(args[1]))
	case "delete":
		b.store(b.mapPart(args[0], mapValues), inert, enters)
	case "clear":
		b.store(b.value(args[0]), inert, defaults)
	case "close":
		b.emit(step{Op: opChannel, From: b.value(args[0]), Name: closesChannel})
	case "ssa:wrapnilchk":
		b.move(opCopy, to, b.value(args[0]), 0)
	}
}
