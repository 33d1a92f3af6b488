package retrycheck

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// requestBody returns the index of the field Body, if value is a new HTTP request that has one.
func requestBody(value ssa.Value) (index int, ok bool) {
	result, ok := value.(*ssa.Extract)
	if !ok || typeName(result.Type()) != "net/http.Request" {
		return 0, false
	}
	call, ok := result.Tuple.(*ssa.Call)
	if !ok || !strings.HasPrefix(calleeName(&call.Call), "net/http.NewRequest") {
		return 0, false
	}
	body, ok := call.Call.Args[len(call.Call.Args)-1].(*ssa.MakeInterface)
	if ok && typeName(body.X.Type()) == "net/http.noBody" || isNil(call.Call.Args[len(call.Call.Args)-1]) {
		return 0, false
	}
	_, path, _ := types.LookupFieldOrMethod(result.Type(), true, nil, "Body")
	return path[0], true
}

// emptyFields marks what a struct literal leaves nil, such as a request without a body.
func (w *walk) emptyFields(c *cell, address ssa.Value) {
	set := map[int]bool{}
	if !fieldsSet(address, set) {
		return
	}
	if fields, ok := pointedTo(address).Underlying().(*types.Struct); ok {
		for i := range fields.NumFields() {
			if _, nested := fields.Field(i).Type().Underlying().(*types.Struct); !set[i] && !nested {
				w.part(c, i).pointee = nothing
			}
		}
	}
}

// fieldsSet fails unless the function that declares the struct shows all that is set.
func fieldsSet(address ssa.Value, set map[int]bool) bool {
	if _, local := address.(*ssa.Alloc); !local {
		return false
	}
	uses := slices.Clone(*address.Referrers())
	for i := 0; i < len(uses); i++ { // it grows meanwhile
		switch use := uses[i].(type) {
		case *ssa.FieldAddr:
			set[use.Field] = true
		case *ssa.Store:
			if use.Val == address { // a pointer to it is kept in a variable
				for _, load := range loadsOf(use.Addr) {
					if load.Parent() == address.Parent() {
						uses = append(uses, *load.Referrers()...)
					}
				}
			} else if !isLiteralValue(use.Val) || !fieldsSet(use.Val.(*ssa.UnOp).X, set) {
				return false
			}
		case *ssa.UnOp, *ssa.MakeClosure:
		default:
			return false
		}
	}
	return true
}

func pointedTo(address ssa.Value) types.Type {
	return address.Type().Underlying().(*types.Pointer).Elem() //nolint:forcetypeassert // it is an address
}

func isLiteralValue(value ssa.Value) bool {
	load, ok := value.(*ssa.UnOp)
	return ok && isLiteral(load.X)
}

func isLiteral(address ssa.Value) bool {
	allocated, ok := address.(*ssa.Alloc)
	return ok && allocated.Comment == "complit"
}
