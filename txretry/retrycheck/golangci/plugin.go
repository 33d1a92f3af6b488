// Package golangci registers retrycheck as a module plugin of golangci-lint.
package golangci

import (
	"errors"
	"strconv"
	"strings"

	"github.com/golangci/plugin-module-register/register"
	"golang.org/x/tools/go/analysis"

	"github.com/purchased/purchased/txretry/retrycheck"
)

func init() {
	register.Plugin(retrycheck.Analyzer.Name, func(settings any) (register.LinterPlugin, error) {
		return register.DecodeSettings[plugin](settings)
	})
}

// plugin holds the settings, which are the command's flags.
type plugin struct {
	Strict    bool     `json:"strict"`
	TestFiles bool     `json:"testfiles"`
	Retry     []string `json:"retry"`
	Tx        []string `json:"tx"`
	Pure      []string `json:"pure"`
}

func (p plugin) BuildAnalyzers() ([]*analysis.Analyzer, error) {
	flags := &retrycheck.Analyzer.Flags
	return []*analysis.Analyzer{retrycheck.Analyzer}, errors.Join(
		flags.Set("strict", strconv.FormatBool(p.Strict)),
		flags.Set("testfiles", strconv.FormatBool(p.TestFiles)),
		flags.Set("retry", strings.Join(p.Retry, ",")),
		flags.Set("tx", strings.Join(p.Tx, ",")),
		flags.Set("pure", strings.Join(p.Pure, ",")),
	)
}

func (plugin) GetLoadMode() string { return register.LoadModeTypesInfo }
