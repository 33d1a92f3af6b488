package retrycheck

import (
	"go/types"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"
)

// The categories of the diagnostics that -list adds. They are not faults, which
// have no category. The command reads them to learn about the project as a whole.
const (
	// Checked is a retried function. The message ends with the full name of the
	// retry function or the transaction type.
	Checked = "checked"
	// PassedOn is like Checked, but the function is written elsewhere.
	PassedOn = "passed on"
	// Retries is a method that retries. The message is its name and signature.
	Retries = "retries"
	// Unresolved is a call that hands a function to an interface. The message
	// starts as that of a method that fits, and ends with the full name.
	Unresolved = "unresolved"
)

func listRoots(pass *analysis.Pass, roots []root) {
	for _, r := range roots {
		category, why := Checked, ": retried by "
		if r.fn == nil {
			category = PassedOn
		} else if r.call == nil {
			why = ": takes "
		}
		pass.Report(analysis.Diagnostic{Pos: r.pos, Category: category, Message: category + why + r.because})
	}
}

func listMethods(pass *analysis.Pass, code *program, functions []*ssa.Function) {
	for _, fn := range functions {
		for _, param := range fn.Params {
			method, _ := fn.Object().(*types.Func)
			if key, ok := callbackParameter(param); ok && fn.Signature.Recv() != nil && code.retries[key]&repeats != 0 {
				pass.Report(analysis.Diagnostic{Pos: fn.Pos(), Category: Retries, Message: methodKey(method)})
			}
		}
		for instruction := range instructions(fn) {
			if call, ok := instruction.(*ssa.Call); ok && call.Call.IsInvoke() && mayRetry(code, &call.Call) {
				message := methodKey(call.Call.Method) + " " + calleeName(&call.Call)
				pass.Report(analysis.Diagnostic{Pos: call.Pos(), Category: Unresolved, Message: message})
			}
		}
	}
}

// mayRetry holds if the call is handed work that can fail, and is not known to retry it.
func mayRetry(code *program, call *ssa.CallCommon) (may bool) {
	for i, arg := range call.Args {
		if isWork(arg.Type()) {
			may = may || code.retryOf(call, i)&repeats == 0
		}
	}
	return may
}
