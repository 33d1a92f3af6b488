package retrycheck

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"
)

// lowering turns the functions of one package into bodies.
type lowering struct {
	pass      *analysis.Pass
	code      *program
	ignored   ignores
	prog      *ssa.Program
	functions []*ssa.Function
}

func (l *lowering) lowerPackage(pkg *ssa.Package) []*ssa.Function {
	l.prog = pkg.Prog
	for _, file := range l.pass.Files {
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok {
				if object, ok := l.pass.TypesInfo.Defs[decl.Name].(*types.Func); ok {
					l.function(l.prog.FuncValue(object))
				}
			}
		}
	}
	l.function(pkg.Func("init")) // holds the literals of package-level variables
	return l.functions
}

// function lowers fn, if its code is at hand and new, and returns its name.
func (l *lowering) function(fn *ssa.Function) string {
	fn = generic(fn)
	name := functionName(fn)
	if len(fn.Blocks) == 0 || l.code.Bodies[name] != nil {
		return name
	}
	b := &builder{lowering: l, registers: map[ssa.Value]register{}, pos: fn.Pos(), body: &body{
		Name: name, Package: l.pass.Pkg.Path(), TakesTx: takesTx(fn.Signature), Registers: 1,
	}}
	l.code.Bodies[name] = b.body
	l.functions = append(l.functions, fn)
	if !isWrapper(fn) {
		outermost := fn
		for outermost.Parent() != nil {
			outermost = outermost.Parent()
		}
		b.body.Outermost = functionName(outermost)
	}
	b.body.Result = b.temporary()
	for _, param := range fn.Params {
		b.body.Params = append(b.body.Params, b.value(param))
	}
	for _, captured := range fn.FreeVars {
		b.body.Captures = append(b.body.Captures, b.value(captured))
	}
	for _, block := range fn.Blocks {
		for _, instruction := range block.Instrs {
			if pos := instruction.Pos(); pos.IsValid() {
				b.pos = pos
			}
			b.instruction(instruction)
		}
	}
	return name
}

// dynamicType records the methods of a type that goes into an interface, and
// returns its name.
func (l *lowering) dynamicType(t types.Type) string {
	name := types.Unalias(t).String()
	if l.code.Methods[name] == nil {
		methods := map[string]string{}
		l.code.Methods[name] = methods
		for selection := range l.prog.MethodSets.MethodSet(t).Methods() {
			methods[selection.Obj().Name()] = l.method(selection)
		}
	}
	return name
}

func (l *lowering) method(selection *types.Selection) string {
	if fn := l.prog.MethodValue(selection); fn != nil {
		return l.function(fn)
	}
	return objectName(selection.Obj().(*types.Func)) //nolint:forcetypeassert // a method set holds only functions
}

// builder lowers one function.
type builder struct {
	*lowering
	body      *body
	registers map[ssa.Value]register
	pos       token.Pos
}

func (b *builder) temporary() register {
	b.body.Registers++
	return register(b.body.Registers - 1)
}

func (b *builder) emit(s step) {
	position := b.pass.Fset.Position(b.pos)
	s.pos, s.Ignored = b.pos, b.ignored.cover(b.pos)
	s.Where = fmt.Sprintf("%s:%d", filepath.Base(position.Filename), position.Line)
	b.body.Steps = append(b.body.Steps, s)
}

// derive emits s into a new register.
func (b *builder) derive(s step) register {
	s.To = b.temporary()
	b.emit(s)
	return s.To
}

// move emits a step that only moves pointers, unless there are none to move.
func (b *builder) move(op operation, to, from register, index int) {
	if to != inert && from != inert {
		b.emit(step{Op: op, To: to, From: from, Index: index})
	}
}

func (b *builder) value(v ssa.Value) register {
	if r, known := b.registers[v]; known {
		return r
	}
	var r register
	switch v := v.(type) {
	case *ssa.Const:
	case *ssa.Global:
		r = b.derive(step{Op: opGlobal, Name: v.String()})
	case *ssa.Function:
		r = b.derive(step{Op: opClosure, Name: b.function(v)})
	case *ssa.Range: // has no Go type
		r = b.value(v.X)
	default:
		if holdsPointers(v.Type()) {
			r = b.temporary()
		}
	}
	b.registers[v] = r
	return r
}

func (b *builder) values(values []ssa.Value) []register {
	registers := make([]register, len(values))
	for i, v := range values {
		registers[i] = b.value(v)
	}
	return registers
}

// A map points to memory with these two fields. A slice points to memory that
// stands for all its elements.
const (
	mapKeys = iota
	mapValues
)

func (b *builder) mapPart(m ssa.Value, part int) register {
	return b.derive(step{Op: opFieldAddr, From: b.value(m), Index: part})
}

func (b *builder) load(pointer register) register {
	return b.derive(step{Op: opLoad, From: pointer})
}

func (b *builder) store(pointer, value register) {
	b.emit(step{Op: opStore, To: pointer, From: value})
}

func (b *builder) instruction(instruction ssa.Instruction) {
	switch in := instruction.(type) {
	case *ssa.Call:
		b.call(in.Common(), b.value(in))
	case *ssa.Defer:
		b.call(in.Common(), inert)
	case *ssa.Go:
		b.emit(step{Op: opEffect, Name: startsGoroutine})
	case *ssa.Send:
		b.emit(step{Op: opEffect, Name: sendsOnChannel})
	case *ssa.Select:
		b.selectCases(in)
	case *ssa.Store:
		b.store(b.value(in.Addr), b.value(in.Val))
	case *ssa.MapUpdate:
		b.store(b.mapPart(in.Map, mapKeys), b.value(in.Key))
		b.store(b.mapPart(in.Map, mapValues), b.value(in.Value))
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
			b.emit(step{Op: opEffect, Name: sendsOnChannel})
		} else {
			b.emit(step{Op: opReceive, From: b.value(state.Chan)})
		}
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
		if !types.IsInterface(in.AssertedType) {
			asserted = b.derive(step{Op: opUnbox, From: asserted, Name: types.Unalias(in.AssertedType).String()})
		}
		b.result(to, asserted, in.CommaOk)
	case *ssa.Lookup:
		b.result(to, b.load(b.mapPart(in.X, mapValues)), in.CommaOk)
	case *ssa.Next:
		b.move(opSetField, to, b.load(b.mapPart(in.Iter, mapKeys)), 1)
		b.move(opSetField, to, b.load(b.mapPart(in.Iter, mapValues)), 2)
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
		b.emit(step{Op: opReceive, From: b.value(in.X)})
		return
	}
	assigned := reassignedField(in)
	for _, v := range assigned {
		b.move(opCopy, to, b.value(v), 0)
	}
	if assigned == nil {
		b.move(opLoad, to, b.value(in.X), 0)
	}
}
