package retrycheck

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// A fact holds a package and all the followed packages below it, since a driver
// hands on the package facts of direct imports only. It has no maps, because a
// fact must always encode to the same bytes.
type fact struct{ Packages []packed }

func (*fact) AFact() {}

func (f *fact) String() string { return fmt.Sprintf("%d packages", len(f.Packages)) }

// packed is a package as it travels. Most are only handed on, and never opened.
type packed struct {
	Path    string
	Retries []retryParameter
	Types   []byte
	Bodies  []byte
}

// typeTables say which functions a call through an interface can reach.
type typeTables struct {
	Methods    map[string]map[string]method // by type, then by name
	Interfaces map[string]map[string]string // by type, then by name: the signature
	Declared   []string                     // pointers to the package's own types
}

func newTypeTables() typeTables {
	return typeTables{Methods: map[string]map[string]method{}, Interfaces: map[string]map[string]string{}}
}

type method struct{ Function, Signature string }

// program is the code in view of one pass.
type program struct {
	path    string
	bodies  map[string]*body
	types   typeTables
	retries map[parameter]retry

	imported        map[string]packed
	opened          map[string]map[string]*body
	allTypes        *typeTables
	implementations map[[2]string][]string
	err             error // of opening what was imported
}

func importProgram(pass *analysis.Pass) *program {
	p := &program{
		path: pass.Pkg.Path(), bodies: map[string]*body{}, types: newTypeTables(), retries: map[parameter]retry{},
		imported: map[string]packed{}, implementations: map[[2]string][]string{},
	}
	p.opened = map[string]map[string]*body{p.path: p.bodies}
	for _, imported := range pass.Pkg.Imports() {
		var theirs fact
		pass.ImportPackageFact(imported, &theirs)
		for _, pkg := range theirs.Packages {
			p.imported[pkg.Path] = pkg
			for _, r := range pkg.Retries {
				p.retries[r.Parameter] |= r.Retry
			}
		}
	}
	return p
}

func (p *program) export(pass *analysis.Pass) error {
	own := packed{Path: p.path}
	for param, how := range p.retries {
		own.Retries = append(own.Retries, retryParameter{param, how})
	}
	slices.SortFunc(own.Retries, func(a, b retryParameter) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	var typesErr, bodiesErr error
	own.Types, typesErr = pack(p.types)
	own.Bodies, bodiesErr = pack(p.bodies)
	all := &fact{Packages: []packed{own}}
	for _, path := range slices.Sorted(maps.Keys(p.imported)) {
		below := p.imported[path]
		below.Retries = nil // own has them
		all.Packages = append(all.Packages, below)
	}
	pass.ExportPackageFact(all)
	return errors.Join(typesErr, bodiesErr)
}

// pack uses JSON, which sorts map keys.
func pack(value any) ([]byte, error) {
	var packed bytes.Buffer
	compressor, err := flate.NewWriter(&packed, flate.BestSpeed)
	if err != nil {
		return nil, err
	}
	err = errors.Join(json.NewEncoder(compressor).Encode(value), compressor.Close())
	return packed.Bytes(), err
}

func (p *program) unpack(data []byte, into any) {
	p.err = errors.Join(p.err, json.NewDecoder(flate.NewReader(bytes.NewReader(data))).Decode(into))
}

// body returns the code of a function, or nil. Its name starts with its package.
func (p *program) body(name string) *body {
	for dot := range len(name) {
		if name[dot] != '.' {
			continue
		}
		path := name[:dot]
		bodies, open := p.opened[path]
		if pkg, known := p.imported[path]; known && !open {
			p.unpack(pkg.Bodies, &bodies)
			p.opened[path] = bodies
		}
		if found := bodies[name]; found != nil {
			return found
		}
	}
	return nil
}

func (p *program) typesInView() *typeTables {
	if p.allTypes == nil {
		all := newTypeTables()
		merge := func(tables typeTables) {
			maps.Copy(all.Methods, tables.Methods)
			maps.Copy(all.Interfaces, tables.Interfaces)
			all.Declared = append(all.Declared, tables.Declared...)
		}
		for _, path := range slices.Sorted(maps.Keys(p.imported)) {
			var theirs typeTables
			p.unpack(p.imported[path].Types, &theirs)
			merge(theirs)
		}
		merge(p.types)
		p.allTypes = &all
	}
	return p.allTypes
}

// methodOf returns the function behind a method of a concrete type, or "".
func (p *program) methodOf(dynamicType, name string) string {
	if dynamicType == "" {
		return ""
	}
	return p.typesInView().Methods[dynamicType][name].Function
}

// implementationsOf lists the methods in view that a call through an interface can reach.
func (p *program) implementationsOf(iface, name string) []string {
	key := [2]string{iface, name}
	found, known := p.implementations[key]
	if wanted := p.typesInView().Interfaces[iface]; !known && wanted != nil {
		for _, declared := range p.allTypes.Declared {
			if methods := p.allTypes.Methods[declared]; implements(methods, wanted) {
				found = append(found, methods[name].Function)
			}
		}
		p.implementations[key] = found
	}
	return found
}

func implements(methods map[string]method, wanted map[string]string) bool {
	for name, signature := range wanted {
		m, has := methods[name]
		if !has || m.Signature != signature && m.Signature != anySignature && signature != anySignature {
			return false
		}
	}
	return true
}
