package retrycheck

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// variation knows which values may differ from one attempt to the next. They
// come from the database, or from another call that can fail. Whatever is
// computed from the inputs alone is the same each time.
type variation map[ssa.Value]bool

func (known variation) varies(v ssa.Value) bool {
	if _, asked := known[v]; !asked && v != nil {
		known[v] = false // ends a cycle
		known[v] = known.decide(v)
	}
	return known[v]
}

func (known variation) decide(v ssa.Value) bool {
	if _, iteration := v.(*ssa.Range); !iteration && (isTransaction(v.Type()) || isContext(v.Type())) {
		return true
	}
	switch v := v.(type) {
	case *ssa.Parameter:
		return v.Parent().Parent() != nil || hasMethod(v.Type(), "Next")
	case *ssa.Alloc, *ssa.FreeVar, *ssa.MakeMap, *ssa.MakeSlice:
		if known.filled(v) {
			return true
		}
	case *ssa.Call:
		if returnsError(v.Call.Signature()) {
			return true
		}
	case *ssa.Phi:
		if known.varies(condition(v.Block().Idom())) {
			return true
		}
	}
	instruction, ok := v.(ssa.Instruction)
	return ok && slices.ContainsFunc(instruction.Operands(nil), func(operand *ssa.Value) bool { return known.varies(*operand) })
}

// filled holds if memory is given a value that varies.
func (known variation) filled(memory ssa.Value) bool {
	return slices.ContainsFunc(*memory.Referrers(), func(use ssa.Instruction) bool {
		switch use := use.(type) {
		case *ssa.Store:
			return use.Addr == memory && known.varies(use.Val)
		case *ssa.MapUpdate:
			return known.varies(use.Key) || known.varies(use.Value)
		case *ssa.FieldAddr, *ssa.IndexAddr, *ssa.ChangeType:
			return known.filled(use.(ssa.Value)) //nolint:forcetypeassert // all of these are values
		case *ssa.Call:
			return known.varies(use)
		case *ssa.MakeInterface, *ssa.MakeClosure: // on its way to a Scan
			return true
		}
		return false
	})
}

func (known variation) storeAccess(value ssa.Value) access {
	basic, _ := value.Type().Underlying().(*types.Basic)
	switch value.(type) {
	case *ssa.Call, *ssa.Extract:
		if isError(value.Type()) && !isFailure(value, nil) {
			return relays
		}
	}
	if known.varies(value) || basic != nil && basic.Info()&types.IsBoolean != 0 {
		return assigns
	}
	return defaults
}

// loadAccess judges a load by what is done with its value.
func loadAccess(value ssa.Value) access {
	result := moves
	for _, use := range *value.Referrers() {
		switch use := use.(type) {
		case *ssa.Slice:
			if high, ok := use.High.(*ssa.Const); !ok || high.Int64() != 0 { // s[:0] is a reset
				return reads
			}
		case *ssa.If:
			result = tests
		case *ssa.BinOp:
			switch {
			case slices.Contains(comparisons, use.Op):
				result = tests
			case !setsBits(use, value):
				return reads
			}
		case *ssa.Call:
			if name := lastName(calleeName(&use.Call)); name != "IsZero" && (name != "len" || loadAccess(use) != tests) {
				return reads
			}
			result = tests
		default:
			return reads
		}
	}
	return result
}

var comparisons = []token.Token{token.EQL, token.NEQ, token.LSS, token.LEQ, token.GTR, token.GEQ}

// setsBits holds for "x |= bits" and "x &= bits", which can be repeated.
func setsBits(operation *ssa.BinOp, old ssa.Value) bool {
	uses := *operation.Referrers()
	if operation.X != old || len(uses) != 1 || !slices.Contains([]token.Token{token.OR, token.AND, token.AND_NOT}, operation.Op) {
		return false
	}
	_, stored := uses[0].(*ssa.Store)
	return stored
}

// emptiesMap holds for "for key := range m { delete(m, key) }".
func emptiesMap(next *ssa.Next) bool {
	header := next.Block()
	if len(header.Succs) != 2 || !slices.Equal(header.Succs[0].Succs, []*ssa.BasicBlock{header}) {
		return false
	}
	var calls []string
	for _, instruction := range header.Succs[0].Instrs {
		if call, ok := instruction.(*ssa.Call); ok {
			calls = append(calls, calleeName(&call.Call))
		}
	}
	return slices.Equal(calls, []string{"delete"})
}
