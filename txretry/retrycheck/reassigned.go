package retrycheck

import (
	"slices"

	"golang.org/x/tools/go/ssa"
)

// reassignedField returns the values that a load can see if it reads a field of
// a local struct, and that field was surely assigned after the struct was
// copied. It is the one place where the order of statements counts, for this:
//
//	order := captured
//	order.Lines = slices.Clone(order.Lines)
//	slices.Sort(order.Lines)
func reassignedField(load *ssa.UnOp) []ssa.Value {
	field, ok := load.X.(*ssa.FieldAddr)
	if !ok {
		return nil
	}
	local, ok := field.X.(*ssa.Alloc)
	if !ok {
		return nil
	}
	copies := storesTo(local)
	var (
		assigned []ssa.Value
		replaced bool
	)
	for _, use := range *local.Referrers() {
		if same, ok := use.(*ssa.FieldAddr); ok && same.Field == field.Field {
			for _, store := range storesTo(same) {
				assigned = append(assigned, store.Val)
				replaced = replaced || precedes(store, load) &&
					!slices.ContainsFunc(copies, func(whole *ssa.Store) bool { return !precedes(whole, store) })
			}
		}
	}
	if len(copies) == 0 || !replaced {
		return nil
	}
	return assigned
}

func storesTo(address ssa.Value) []*ssa.Store {
	var stores []*ssa.Store
	for _, use := range *address.Referrers() {
		if store, ok := use.(*ssa.Store); ok && store.Addr == address {
			stores = append(stores, store)
		}
	}
	return stores
}

// precedes holds if every path to second goes through first.
func precedes(first, second ssa.Instruction) bool {
	block := first.Block()
	if block == second.Block() {
		return slices.Index(block.Instrs, first) < slices.Index(block.Instrs, second)
	}
	return block.Dominates(second.Block())
}
