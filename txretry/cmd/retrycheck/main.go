// Command retrycheck reports what goes wrong when a retried function runs again.
//
//	retrycheck [flags] [packages]
//	go vet -vettool="$(command -v retrycheck)" [flags] [packages]
//
// The first form runs the second, for its cache and because it holds only one
// package in each process. It exits with 3 after a report, and 1 after an error.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/purchased/purchased/txretry/retrycheck"
)

const (
	exitError   = 1
	exitReports = 3
)

func main() {
	if last := os.Args[len(os.Args)-1]; last == "-flags" || last == "-V=full" || strings.HasSuffix(last, ".cfg") {
		singlechecker.Main(retrycheck.Analyzer) // go vet is the caller
		return
	}
	retrycheck.Analyzer.Flags.VisitAll(func(f *flag.Flag) { flag.Var(f.Value, f.Name, f.Usage) })
	flag.String("tags", "", "build tags, comma-separated")
	asJSON := flag.Bool("json", false, "print the reports as go vet -json does, and exit with 0")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "retrycheck: %s\n\nUsage: retrycheck [flags] [packages]\n\n", retrycheck.Analyzer.Doc)
		flag.PrintDefaults()
	}
	flag.Parse()

	found, err := vet()
	// A package cannot see the retry loop behind its interface unless it imports
	// it. The whole project's results show both, so name those and look again.
	if hidden := found.retriesBehindInterfaces(); len(hidden) > 0 {
		if err = flag.Set("retry", strings.Trim(flagValue("retry")+","+strings.Join(hidden, ","), ",")); err == nil {
			fmt.Fprintf(os.Stderr, "retrycheck: found retry loops behind interfaces, so checking again with -retry=%s\n", flagValue("retry"))
			found, err = vet()
		}
	}
	if err == nil && *asJSON {
		err = found.printJSON()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "retrycheck:", err)
		os.Exit(exitError)
	}
	if !*asJSON {
		found.print()
	}
	if reports := found.summarize(); reports > 0 && !*asJSON {
		os.Exit(exitReports)
	}
}

func flagValue(name string) string { return flag.Lookup(name).Value.String() }

func vet() (results, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	args := []string{"vet", "-vettool=" + self, "-json", "-list"}
	flag.Visit(func(f *flag.Flag) {
		if f.Name != "json" && f.Name != "list" {
			args = append(args, "-"+f.Name+"="+f.Value.String())
		}
	})
	command := exec.CommandContext(context.Background(), "go", append(args, flag.Args()...)...)
	// Before Go 1.26, vet prints its JSON to standard error.
	var output bytes.Buffer
	command.Stdout, command.Stderr = &output, &output
	failure := command.Run()
	found, err := parse(output.String())
	if failure != nil {
		return nil, fmt.Errorf("not all packages could be checked: go vet: %w", failure)
	}
	return found, err
}
