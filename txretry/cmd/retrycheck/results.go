package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/purchased/purchased/txretry/retrycheck"
)

type diagnostic struct {
	Category string `json:"category,omitempty"`
	Position string `json:"posn"`
	Message  string `json:"message"`
}

func (d diagnostic) isReport() bool { return d.Category == "" }

func (d diagnostic) hidden() bool {
	return !d.isReport() && (d.Category != retrycheck.Checked || flagValue("list") != "true")
}

// subject is the full name with which a listed line ends.
func (d diagnostic) subject() string { return d.Message[strings.LastIndexByte(d.Message, ' ')+1:] }

// results holds the diagnostics by package.
type results map[string][]diagnostic

var jsonObject = regexp.MustCompile(`(?ms)^\{\}$|^\{$.*?^\}$`)

// parse reads the output of go vet, and passes on what is not JSON, such as a compiler's errors.
func parse(output string) (results, error) {
	for line := range strings.Lines(jsonObject.ReplaceAllString(output, "")) {
		if line != "\n" && !strings.HasPrefix(line, "#") {
			fmt.Fprint(os.Stderr, line)
		}
	}
	found := results{}
	for _, object := range jsonObject.FindAllString(output, -1) {
		var packages map[string]map[string][]diagnostic
		if err := json.Unmarshal([]byte(object), &packages); err != nil {
			return nil, fmt.Errorf("the analysis failed: %s", object)
		}
		for path, analyzers := range packages {
			found[path] = analyzers[retrycheck.Analyzer.Name]
		}
	}
	return found, nil
}

func (r results) all() []diagnostic {
	var all []diagnostic
	for _, path := range slices.Sorted(maps.Keys(r)) {
		all = append(all, r[path]...)
	}
	return all
}

func (r results) retriesBehindInterfaces() (names []string) {
	all := r.all()
	for _, retrier := range all {
		for _, call := range all {
			if retrier.Category != retrycheck.Retries {
				break
			}
			if call.Category == retrycheck.Unresolved && strings.HasPrefix(call.Message, retrier.Message) {
				names = append(names, call.subject())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r results) print() {
	directory, _ := os.Getwd() // without it, paths stay absolute
	for _, d := range slices.DeleteFunc(r.all(), diagnostic.hidden) {
		relative, _ := filepath.Rel(directory, d.Position)
		fmt.Fprintf(os.Stderr, "%s: %s\n", cmp.Or(relative, d.Position), d.Message)
	}
}

func (r results) printJSON() error {
	tree := map[string]map[string][]diagnostic{}
	for path, diagnostics := range r {
		if shown := slices.DeleteFunc(slices.Clone(diagnostics), diagnostic.hidden); len(shown) > 0 {
			tree[path] = map[string][]diagnostic{retrycheck.Analyzer.Name: shown}
		}
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "\t")
	return encoder.Encode(tree)
}

// summarize says how much was checked, so that silence is not taken for a pass.
func (r results) summarize() (reports int) {
	all := r.all()
	checked := map[string]bool{}
	for _, d := range all {
		if d.isReport() {
			reports++
		} else if d.Category == retrycheck.Checked {
			checked[d.Position] = true
		}
	}
	for _, option := range []string{"retry", "tx"} {
		for name := range strings.SplitSeq(flagValue(option), ",") {
			if name != "" && !slices.ContainsFunc(all, func(d diagnostic) bool { return !d.isReport() && d.subject() == name }) {
				fmt.Fprintf(os.Stderr, "retrycheck: -%s=%s matched nothing: is that its full import path?\n", option, name)
			}
		}
	}
	if len(checked) == 0 {
		fmt.Fprintln(os.Stderr, "retrycheck: found nothing to check: no function is handed to a retry function. Name yours with -retry=import/path.Func or -tx=import/path.Type")
	} else {
		fmt.Fprintf(os.Stderr, "retrycheck: retried functions checked: %d, reports: %d\n", len(checked), reports)
	}
	return reports
}
