package retrycheck

import (
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ssa"
)

func (b *builder) instruction(instruction ssa.Instruction) {
	switch in := instruction.(type) {
	case *ssa.Call:
		b.call(in.Common(), b.value(in), len(*in.Referrers()) > 0)
	case *ssa.Defer:
		b.call(in.Common(), inert, false)
	case *ssa.Go:
		b.emit(step{Op: opGo})
		b.call(in.Common(), inert, false)
	case *ssa.Send:
		b.emit(step{Op: opChannel, From: b.value(in.Chan), Name: sendsOnChannel})
	case *ssa.Select:
		b.selectCases(in)
	case *ssa.Store:
		b.store(b.value(in.Addr), b.value(in.Val), b.storeAccess(in.Val))
	case *ssa.MapUpdate:
		b.store(b.mapPart(in.Map, mapKeys), b.value(in.Key), moves)
		b.store(b.mapPart(in.Map, mapValues), b.value(in.Value), enters)
	case *ssa.Return:
		for i, result := range in.Results {
			if len(in.Results) == 1 {
				b.move(opCopy, b.body.Result, b.value(result), 0)
			} else {
				b.move(opSetField, b.body.Result, b.value(result), i)
			}
		}
	case ssa.Value:
		b.expression(in, b.value(in))
	}
}

func (b *builder) selectCases(in *ssa.Select) {
	for _, state := range in.States {
		b.pos = state.Pos
		if state.Dir == types.SendOnly {
			channel := b.value(state.Chan)
			if !in.Blocking && onlySignals(state.Chan) {
				channel = inert // a wake-up call, which can be repeated
			}
			b.emit(step{Op: opChannel, From: channel, Name: sendsOnChannel})
		} else {
			b.receive(state.Chan)
		}
	}
}

func onlySignals(channel ssa.Value) bool {
	t, ok := channel.Type().Underlying().(*types.Chan)
	return ok && t.Elem().String() == "struct{}"
}

func (b *builder) receive(channel ssa.Value) {
	if !onlySignals(channel) {
		b.emit(step{Op: opChannel, From: b.value(channel)})
	}
}

func (b *builder) expression(expression ssa.Value, to register) {
	switch in := expression.(type) {
	case *ssa.Alloc, *ssa.MakeMap, *ssa.MakeSlice, *ssa.MakeChan:
		b.emit(step{Op: opAllocate, To: to})
	case *ssa.MakeClosure:
		b.emit(step{Op: opClosure, To: to, Name: b.function(closureFunction(in)), Args: b.values(in.Bindings)})
	case *ssa.MakeInterface:
		b.emit(step{Op: opBox, To: to, From: b.value(in.X), Name: b.dynamicType(in.X.Type())})
	case *ssa.TypeAssert:
		asserted := b.value(in.X)
		if isTransaction(in.AssertedType) { // out of a context
			asserted = b.derive(step{Op: opTx})
		} else if !types.IsInterface(in.AssertedType) {
			asserted = b.derive(step{Op: opUnbox, From: asserted, Name: types.Unalias(in.AssertedType).String()})
		}
		b.result(to, asserted, in.CommaOk)
	case *ssa.Lookup:
		b.result(to, b.load(b.mapPart(in.X, mapValues), reads), in.CommaOk)
	case *ssa.Next:
		if emptiesMap(in) {
			b.store(b.value(in.Iter), inert, defaults)
		}
		b.move(opSetField, to, b.load(b.mapPart(in.Iter, mapKeys), moves), 1)
		b.move(opSetField, to, b.load(b.mapPart(in.Iter, mapValues), reads), 2)
	case *ssa.Field:
		b.move(opField, to, b.value(in.X), in.Field)
	case *ssa.Extract:
		b.move(opField, to, b.value(in.Tuple), in.Index)
	case *ssa.FieldAddr:
		b.move(opFieldAddr, to, b.value(in.X), in.Field)
	case *ssa.UnOp:
		b.unary(in, to)
	case *ssa.Phi:
		for _, edge := range in.Edges {
			b.move(opCopy, to, b.value(edge), 0)
		}
	case *ssa.IndexAddr, *ssa.Index, *ssa.Slice, *ssa.SliceToArrayPointer,
		*ssa.ChangeType, *ssa.ChangeInterface, *ssa.Convert, *ssa.MultiConvert:
		operand := *in.(ssa.Instruction).Operands(nil)[0] //nolint:forcetypeassert // all of these are instructions
		b.move(opCopy, to, b.value(operand), 0)
	}
}

func closureFunction(closure *ssa.MakeClosure) *ssa.Function {
	return closure.Fn.(*ssa.Function) //nolint:forcetypeassert // package ssa guarantees it
}

func (b *builder) result(to, from register, commaOk bool) {
	if commaOk {
		b.move(opSetField, to, from, 0)
	} else {
		b.move(opCopy, to, from, 0)
	}
}

func (b *builder) unary(in *ssa.UnOp, to register) {
	if in.Op == token.ARROW {
		b.receive(in.X)
		return
	}
	assigned := reassignedField(in)
	for _, v := range assigned {
		b.move(opCopy, to, b.value(v), 0)
	}
	if assigned == nil && in.Op == token.MUL {
		b.emit(step{Op: opLoad, To: to, From: b.value(in.X), Access: loadAccess(in)})
	}
}
