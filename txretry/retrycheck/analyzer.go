package retrycheck

import (
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"
)

const (
	ownModule   = "github.com/purchased/purchased"
	txretryPath = ownModule + "/txretry"
)

// Analyzer reports side effects in functions that take a *txretry.Tx.
var Analyzer = &analysis.Analyzer{
	Name: "retrycheck",
	Doc: `report side effects in functions that txretry may run more than once

Whatever a function that takes a *txretry.Tx does besides talking to that Tx
happens once per attempt, including attempts that roll back.`,
	Run:       run,
	FactTypes: []analysis.Fact{(*program)(nil)},
}

var (
	checkTestFiles bool
	purePackages   string
)

func init() {
	Analyzer.Flags.BoolVar(&checkTestFiles, "testfiles", false, "also check functions in _test.go files, which often count attempts on purpose")
	Analyzer.Flags.StringVar(&purePackages, "pure", "", "comma-separated import paths of further libraries that have no effects; subpackages are included")
}

func run(pass *analysis.Pass) (any, error) {
	if !followed(pass) {
		return nil, nil //nolint:nilnil // this analyzer has no result
	}
	code := &program{Bodies: map[string]*body{}, Methods: map[string]map[string]string{}}
	for _, imported := range pass.Pkg.Imports() {
		var theirs program
		if pass.ImportPackageFact(imported, &theirs) {
			maps.Copy(code.Bodies, theirs.Bodies)
			maps.Copy(code.Methods, theirs.Methods)
		}
	}
	lowering := &lowering{pass: pass, code: code, ignored: readIgnores(pass)}
	functions := lowering.lowerPackage(buildSSA(pass))
	pass.ExportPackageFact(code)

	reports := reporter{pass: pass, seen: map[reportKey]bool{}}
	for _, start := range findRoots(functions) {
		if checkTestFiles || !strings.HasSuffix(pass.Fset.Position(start.pos).Filename, "_test.go") {
			for _, found := range walkFrom(code, start) {
				reports.report(start, found)
			}
		}
	}
	return nil, nil //nolint:nilnil // this analyzer has no result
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
	case pass.Module == nil || slices.Contains([]string{"", "std", "cmd"}, pass.Module.Path):
		return false
	default:
		return pass.Module.Version == "" || pass.Module.Path == ownModule
	}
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
