package retrycheck

import (
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"
)

const (
	ownModule   = "github.com/purchased/purchased"
	txretryPath = ownModule + "/txretry"
)

// Analyzer reports what goes wrong when a retried function runs again.
var Analyzer = &analysis.Analyzer{
	Name: "retrycheck",
	Doc: `report what goes wrong when a retried function runs again

A rollback undoes the transaction and nothing else. Mail stays sent, a reader
stays used up, and captured variables keep what the failed attempt wrote.`,
	Run:       run,
	FactTypes: []analysis.Fact{(*fact)(nil)},
}

var flags struct {
	strict, testFiles, list bool
	retry, tx               qualifiedNames
	pure                    string
}

func init() {
	set := &Analyzer.Flags
	set.BoolVar(&flags.strict, "strict", false, "also report doubts, such as calls that cannot be followed")
	set.BoolVar(&flags.testFiles, "testfiles", false, "also check _test.go files, which often count attempts on purpose")
	set.BoolVar(&flags.list, "list", false, "also list the functions that are checked")
	set.Var(&flags.retry, "retry", "further retry functions, comma-separated: example.com/db.InTx,example.com/db.Store.InTx")
	set.Var(&flags.tx, "tx", "transaction types, comma-separated: example.com/db.Tx; every function that takes one is checked")
	set.StringVar(&flags.pure, "pure", "", "libraries that have no effects, comma-separated; subpackages are included")
}

// qualifiedNames is a flag that lists functions or types with their import paths.
type qualifiedNames []string

var qualifiedName = regexp.MustCompile(`^[\w.~/-]+\.[\pL_][\pL\d_]*$`)

func (names *qualifiedNames) String() string { return strings.Join(*names, ",") }

func (names *qualifiedNames) Set(list string) error {
	*names = nil
	for _, name := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		if !qualifiedName.MatchString(name) {
			return fmt.Errorf("%q is not of the form import/path.Name or import/path.Type.Method", name)
		}
		*names = append(*names, name)
	}
	return nil
}

func run(pass *analysis.Pass) (any, error) {
	if !followed(pass) && !mayOfferRetries(pass) {
		return nil, nil //nolint:nilnil // this analyzer has no result
	}
	code := importProgram(pass)
	pkg := buildSSA(pass)
	functions := sourceFunctions(pass, pkg)
	findRetries(code, functions)
	if !followed(pass) {
		return nil, code.export(pass)
	}
	(&lowering{pass: pass, code: code, ignored: readIgnores(pass), prog: pkg.Prog}).lowerPackage(functions)

	roots := findRoots(code, functions)
	if flags.list {
		listRoots(pass, roots)
		listMethods(pass, code, functions)
	}
	reports := newReporter(pass)
	for _, start := range roots {
		for _, found := range walkFrom(code, start) {
			reports.add(start, found)
		}
	}
	reports.flush()
	if code.err != nil {
		return nil, code.err
	}
	return nil, code.export(pass)
}

// followed tells the application's code, whose functions are read, from
// libraries, which are looked up in the table.
func followed(pass *analysis.Pass) bool {
	path := pass.Pkg.Path()
	switch {
	case path == txretryPath:
		return false
	case path == "slices" || path == "maps":
		// They only move the caller's values about, and reading them is exact.
		return true
	case slices.ContainsFunc(pass.Pkg.Imports(), func(p *types.Package) bool { return p.Path() == txretryPath }):
		return true
	case isStandard(pass):
		return false
	default:
		return pass.Module.Version == "" || pass.Module.Path == ownModule
	}
}

func isStandard(pass *analysis.Pass) bool {
	return pass.Module == nil || slices.Contains([]string{"", "std", "cmd"}, pass.Module.Path)
}

var suggestsRetries = regexp.MustCompile(`(?i:retr[yi]|backoff|transact)|Tx`)

// mayOfferRetries picks the few libraries that are worth searching for retry functions.
func mayOfferRetries(pass *analysis.Pass) bool {
	if isStandard(pass) || pass.Pkg.Path() == txretryPath {
		return false
	}
	for _, object := range pass.TypesInfo.Defs {
		fn, ok := object.(*types.Func)
		if ok && fn.Exported() && suggestsRetries.MatchString(pass.Pkg.Name()+"."+fn.Name()) && takes(fn.Signature(), isWork) {
			return true
		}
	}
	return false
}

// buildSSA stands in for the buildssa analyzer, which as a prerequisite would
// also be run on every library.
func buildSSA(pass *analysis.Pass) *ssa.Package {
	prog := ssa.NewProgram(pass.Fset, 0)
	for _, imported := range pass.Pkg.Imports() {
		prog.CreatePackage(imported, nil, nil, true)
	}
	pkg := prog.CreatePackage(pass.Pkg, pass.Files, pass.TypesInfo, false)
	pkg.Build()
	return pkg
}

// sourceFunctions lists the package's functions and literals, outer ones first.
func sourceFunctions(pass *analysis.Pass, pkg *ssa.Package) []*ssa.Function {
	var functions []*ssa.Function
	var add func(*ssa.Function)
	add = func(fn *ssa.Function) {
		if fn == nil || !flags.testFiles && strings.HasSuffix(pass.Fset.Position(fn.Pos()).Filename, "_test.go") {
			return
		}
		functions = append(functions, fn)
		for _, literal := range fn.AnonFuncs {
			add(literal)
		}
	}
	for _, file := range pass.Files {
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok {
				if object, ok := pass.TypesInfo.Defs[decl.Name].(*types.Func); ok {
					add(pkg.Prog.FuncValue(object))
				}
			}
		}
	}
	add(pkg.Func("init")) // holds the literals of package-level variables
	return functions
}
