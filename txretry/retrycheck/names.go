package retrycheck

import (
	"go/types"
	"regexp"
	"strings"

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

// nameOf is the key of fn's body. Each package has its own copy of a wrapper.
func (p *program) nameOf(fn *ssa.Function) string {
	if isWrapper(fn) {
		return p.path + "." + functionName(fn)
	}
	return functionName(fn)
}

// calleeName is empty for the call of a function value.
func calleeName(call *ssa.CallCommon) string {
	if call.IsInvoke() {
		return objectName(call.Method)
	}
	if builtin, ok := call.Value.(*ssa.Builtin); ok {
		return builtin.Name()
	}
	if fn := call.StaticCallee(); fn != nil {
		return functionName(fn)
	}
	return ""
}

func isLoopBody(fn *ssa.Function) bool { return fn.Synthetic == "range-over-func yield" }

func lastName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func isMethod(name string) bool { return strings.Count(shortName(name), ".") > 1 }

var importPathPrefix = regexp.MustCompile(`^(?:.*/)?([^/]+)/v\d+\.|^.*/([^/.]+)\.`)

// shortName cuts an import path down to the name by which code knows it.
func shortName(name string) string { return importPathPrefix.ReplaceAllString(name, "$1$2.") }
