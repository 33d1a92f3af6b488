package retrycheck

import (
	"go/types"
	"regexp"

	"golang.org/x/tools/go/ssa"
)

// functionName is the key of fn in a program and in the library table, such as
// "net/http.Get" or "bytes.Buffer.Write".
func functionName(fn *ssa.Function) string {
	fn = generic(fn)
	object, declared := fn.Object().(*types.Func)
	switch {
	case fn.Parent() != nil:
		return functionName(fn.Parent()) + fn.Name()[len(fn.Parent().Name()):]
	case declared && !isWrapper(fn) && fn.Name() == object.Name():
		return objectName(object)
	default:
		return fn.String()
	}
}

func generic(fn *ssa.Function) *ssa.Function {
	if origin := fn.Origin(); origin != nil {
		return origin
	}
	return fn
}

// isWrapper holds for what the compiler adds around a method: a method value,
// or a promotion through a pointer or an embedded field.
func isWrapper(fn *ssa.Function) bool {
	return fn.Pkg == nil && fn.Syntax() == nil && len(fn.Blocks) > 0
}

func objectName(fn *types.Func) string {
	name := fn.Name()
	if receiver := fn.Signature().Recv(); receiver != nil {
		owner := "interface"
		if named := namedType(receiver.Type()); named != nil {
			owner = named.Name()
		}
		name = owner + "." + name
	}
	if fn.Pkg() == nil {
		return name
	}
	return fn.Pkg().Path() + "." + name
}

// namedType returns the declaration of T, given T or *T.
func namedType(t types.Type) *types.TypeName {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return named.Obj()
	}
	return nil
}

func isNamed(t types.Type, path, name string) bool {
	named := namedType(t)
	return named != nil && named.Name() == name && named.Pkg() != nil && named.Pkg().Path() == path
}

func isTx(t types.Type) bool { return isNamed(t, txretryPath, "Tx") }

func takesTx(signature *types.Signature) bool {
	for param := range signature.Params().Variables() {
		if isTx(param.Type()) {
			return true
		}
	}
	return false
}

func isClock(signature *types.Signature) bool {
	results := signature.Results()
	return signature.Params().Len() == 0 && results.Len() == 1 && isNamed(results.At(0).Type(), "time", "Time")
}

func holdsPointers(t types.Type) bool {
	switch shape := t.Underlying().(type) {
	case *types.Basic:
		return shape.Kind() == types.UnsafePointer
	case *types.Array:
		return holdsPointers(shape.Elem())
	case *types.Struct:
		for field := range shape.Fields() {
			if holdsPointers(field.Type()) {
				return true
			}
		}
		return false
	default:
		return true
	}
}

var importPathPrefix = regexp.MustCompile(`^(?:.*/)?([^/]+)/v\d+\.|^.*/([^/.]+)\.`)

// shortName cuts an import path down to the name by which code knows it.
func shortName(name string) string { return importPathPrefix.ReplaceAllString(name, "$1$2.") }
