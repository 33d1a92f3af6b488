// Command retrycheck reports side effects in functions that txretry may run
// more than once.
//
//	retrycheck ./...
//	go vet -vettool="$(command -v retrycheck)" ./...
package main

import (
	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/purchased/purchased/txretry/retrycheck"
)

func main() { singlechecker.Main(retrycheck.Analyzer) }
