package retrycheck

import (
	"fmt"
	"go/types"
	"hash/fnv"
	"regexp"
	"slices"
	"strings"
)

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

// typeName is "import/path.T" for T or *T.
func typeName(t types.Type) string {
	if named := namedType(t); named != nil && named.Pkg() != nil {
		return named.Pkg().Path() + "." + named.Name()
	}
	return ""
}

func hasMethod(t types.Type, name string) bool {
	if namedType(t) == nil && !types.IsInterface(t) {
		return false
	}
	found, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	_, isFunc := found.(*types.Func)
	return isFunc
}

// isTx holds for the types whose every use is retried.
func isTx(t types.Type) bool {
	name := typeName(t)
	return name == txretryPath+".Tx" || slices.Contains(flags.tx, name)
}

// isTransaction holds for the transaction of any library.
func isTransaction(t types.Type) bool {
	named := namedType(t)
	return named != nil && (isTx(t) || transactionType.MatchString(named.Name()) || hasMethod(t, "Commit") && hasMethod(t, "Rollback"))
}

var transactionType = regexp.MustCompile(`^([tT]xn?|(Read|Write|Managed)\w*Transaction)$`)

// isHandle holds for what may stand for a transaction, such as a set of queries.
func isHandle(t types.Type) bool { return holdsPointers(t) && !isContext(t) }

// isWork holds for a function that can fail.
func isWork(t types.Type) bool {
	signature, ok := t.Underlying().(*types.Signature)
	return ok && returnsError(signature)
}

func isContext(t types.Type) bool { return hasMethod(t, "Deadline") }

func isError(t types.Type) bool { return types.Identical(t, types.Universe.Lookup("error").Type()) }

func takes(signature *types.Signature, is func(types.Type) bool) bool {
	for param := range signature.Params().Variables() {
		if is(param.Type()) {
			return true
		}
	}
	return false
}

func takesTx(signature *types.Signature) bool { return takes(signature, isTx) }

func returnsError(signature *types.Signature) bool {
	results := signature.Results()
	return results.Len() > 0 && isError(results.At(results.Len()-1).Type())
}

// anySignature stands for the methods of generic types, which match by name.
const anySignature = ""

func methodSignature(owner types.Type, selection *types.Selection) string {
	if named := namedType(owner); named != nil {
		if generic, ok := named.Type().(*types.Named); ok && generic.TypeParams().Len() > 0 {
			return anySignature
		}
	}
	return signatureKey(selection.Type().(*types.Signature)) //nolint:forcetypeassert // a method set holds only functions
}

// signatureKey is short, and leaves out the receiver and the names of parameters.
func signatureKey(signature *types.Signature) string {
	hash := fnv.New32a()
	for _, list := range []*types.Tuple{signature.Params(), signature.Results()} {
		for v := range list.Variables() {
			t := types.Unalias(v.Type())
			if pointer, ok := t.(*types.Pointer); ok {
				t = types.NewPointer(types.Unalias(pointer.Elem()))
			}
			text := strings.ReplaceAll(t.String(), "interface{}", "any")
			if callback, ok := t.(*types.Signature); ok {
				text = signatureKey(callback)
			}
			hash.Write([]byte(text + ","))
		}
		hash.Write([]byte{';'})
	}
	return fmt.Sprintf("#%08x", hash.Sum32())
}

func handlerKey(signature *types.Signature) string {
	if takesTx(signature) && takes(signature, isScratch) {
		return signatureKey(signature)
	}
	return ""
}

func isClock(signature *types.Signature) bool {
	results := signature.Results()
	return signature.Params().Len() == 0 && results.Len() == 1 && typeName(results.At(0).Type()) == "time.Time"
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
