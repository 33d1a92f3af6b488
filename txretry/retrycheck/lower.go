package retrycheck

import (
	"fmt"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"
)

// lowering turns the functions of one package into bodies.
type lowering struct {
	pass    *analysis.Pass
	code    *program
	ignored ignores
	prog    *ssa.Program
}

func (l *lowering) lowerPackage(functions []*ssa.Function) {
	for _, fn := range functions {
		l.function(fn)
	}
	scope := l.pass.Pkg.Scope()
	for _, name := range scope.Names() {
		declared, ok := scope.Lookup(name).(*types.TypeName)
		if !ok || declared.IsAlias() || types.IsInterface(declared.Type()) || testDouble.MatchString(name) ||
			strings.HasSuffix(l.pass.Fset.Position(declared.Pos()).Filename, "_test.go") {
			continue
		}
		l.code.types.Declared = append(l.code.types.Declared, l.dynamicType(types.NewPointer(declared.Type())))
	}
}

var testDouble = regexp.MustCompile(`(?i)mock|fake|stub|^unimplemented`)

// function lowers fn, if its code is at hand and new, and returns its name.
func (l *lowering) function(fn *ssa.Function) string {
	fn = generic(fn)
	name := l.code.nameOf(fn)
	if len(fn.Blocks) == 0 || l.code.bodies[name] != nil {
		return name
	}
	b := &builder{lowering: l, registers: map[ssa.Value]register{}, variation: variation{}, pos: fn.Pos(), body: &body{
		Name: name, Package: l.pass.Pkg.Path(), TakesTx: takesTx(fn.Signature), Registers: 1, Blocks: make([]block, len(fn.Blocks)),
	}}
	l.code.bodies[name] = b.body
	if fn.Signature.Recv() == nil {
		b.body.Handler = handlerKey(fn.Signature)
	}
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
	succeeds, fails := endings(fn)
	beforeCommit := commitBlocks(fn)
	for i, source := range fn.Blocks {
		b.block = &b.body.Blocks[i]
		*b.block = block{
			Varies: b.varies(condition(source)), Succeeds: succeeds[source], Fails: fails[source],
			Commits: beforeCommit[source] || takes(fn.Signature, isTransaction),
		}
		if tx := missingTransaction(source); tx != nil {
			b.block.Unless = b.value(tx)
		}
		if pointer, way := nilTest(source); pointer != nil && !isError(pointer.Type()) {
			b.block.Pointer, b.block.NotNil = b.value(pointer), source.Succs[1-way].Index
		}
		for way, next := range source.Succs {
			if !fallsThroughToFailure(source, way) {
				b.block.Next = append(b.block.Next, next.Index)
			}
		}
		for _, instruction := range source.Instrs {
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
	if l.code.types.Methods[name] == nil {
		methods := map[string]method{}
		l.code.types.Methods[name] = methods
		for selection := range l.prog.MethodSets.MethodSet(t).Methods() {
			methods[selection.Obj().Name()] = method{l.method(selection), methodSignature(t, selection)}
		}
	}
	return name
}

// interfaceType records the methods of an interface, and returns its name.
func (l *lowering) interfaceType(t types.Type) string {
	name := types.Unalias(t).String()
	if l.code.types.Interfaces[name] == nil {
		signatures := map[string]string{}
		l.code.types.Interfaces[name] = signatures
		for selection := range l.prog.MethodSets.MethodSet(t).Methods() {
			signatures[selection.Obj().Name()] = methodSignature(t, selection)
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
	variation
	body      *body
	block     *block
	registers map[ssa.Value]register
	pos       token.Pos
}

func (b *builder) temporary() register {
	b.body.Registers++
	return register(b.body.Registers - 1)
}

func (b *builder) emit(s step) {
	s.pos = b.pos
	if s.Access.writes() || s.Op >= opChannel { // only these are reported
		position := b.pass.Fset.Position(b.pos)
		s.Where, s.Ignored = fmt.Sprintf("%s:%d", filepath.Base(position.Filename), position.Line), b.ignored.cover(b.pos)
	}
	b.block.Steps = append(b.block.Steps, s)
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

func (b *builder) load(pointer register, how access) register {
	return b.derive(step{Op: opLoad, From: pointer, Access: how})
}

func (b *builder) store(pointer, value register, how access) {
	b.emit(step{Op: opStore, To: pointer, From: value, Access: how})
}
