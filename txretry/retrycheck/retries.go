package retrycheck

import (
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// retry says how a function calls a function that it is handed.
type retry int

const (
	repeats       retry = 1 << iota // again after a failure
	inTransaction                   // which a failure rolls back
	viaTxretry                      // whose contract is stricter than "no harm"

	retriesTransaction = repeats | inTransaction
)

// A parameter is counted from 0, without the receiver.
type parameter struct {
	Function string
	Index    int
}

type retryParameter struct {
	Parameter parameter
	Retry     retry
}

var (
	transactionRetries = compile(`github.com/cockroachdb/cockroach-go(/v2)?/crdb(/\w+)?.Execute(In)?Tx` +
		`|cloud.google.com/go/(spanner.Client.ReadWriteTransaction%|firestore.Client.RunTransaction|datastore.Client.RunInTransaction)` +
		`|github.com/googleapis/go-sql-spanner.RunTransaction%|google.golang.org/appengine(/v2)?/datastore.RunInTransaction` +
		`|go.mongodb.org/mongo-driver(/v2)?/mongo.Session(Context)?.WithTransaction` +
		`|github.com/apple/foundationdb/bindings/go/src/fdb.(Database|Tenant|(Read)?Transactor).(Read)?Transact` +
		`|go.etcd.io/etcd/client/v3/concurrency.NewSTM%|github.com/neo4j/neo4j-go-driver/%.(Execute(Read|Write)|(Read|Write)Transaction)` +
		`|go.etcd.io/bbolt.DB.Batch|github.com/ydb-platform/ydb-go-sdk/%.DoTx%`)
	generalRetries = compile(`github.com/cenkalti?/backoff(/v\d+)?.Retry%|github.com/avast/retry-go(/v\d+)?.(Retrier\w*.)?Do(WithData)?` +
		`|github.com/sethvargo/go-retry.(Do(Value)?|Constant|Exponential|Fibonacci)` +
		`|github.com/cockroachdb/cockroach-go(/v2)?/crdb.Execute(Ctx)?|k8s.io/client-go/util/retry.(RetryOnConflict|OnError)` +
		`|github.com/eapache/go-resiliency/retrier.Retrier.Run%|github.com/flowchartsman/retry.Retrier.Run%` +
		`|github.com/Rican7/retry.Retry|github.com/matryer/try.Do|gopkg.in/matryer/try.v1.Do`)

	namedForTransaction = regexp.MustCompile(`(Tx|TX|[tT]xn|[tT]ransact)\w*$`)
	// Such a function shares the loop of its sibling, with a limit of one.
	namedForOneAttempt = regexp.MustCompile(`(No|Without)Retr(y|ies)`)
)

// knownRetry looks a function up in the tables and in -retry.
func knownRetry(name string, callback *types.Signature) retry {
	switch named := slices.Contains(flags.retry, name); {
	case !returnsError(callback) && !named:
		return 0
	case name == txretryPath+".Run":
		return retriesTransaction | viaTxretry
	case transactionRetries.MatchString(name), named && (namedForTransaction.MatchString(name) || takes(callback, isHandle)):
		return retriesTransaction
	case generalRetries.MatchString(name), named:
		return repeats
	}
	return 0
}

// retryOf says how a call treats its argument, if that is a function.
func (p *program) retryOf(call *ssa.CallCommon, arg int) retry {
	callback, ok := call.Args[arg].Type().Underlying().(*types.Signature)
	if !ok || takes(callback, isError) { // a callback such as backoff.Notify is meant to see each failure
		return 0
	}
	name := calleeName(call)
	index := arg - len(call.Args) + call.Signature().Params().Len()
	how := knownRetry(name, callback) | p.retries[parameter{name, index}]
	if call.IsInvoke() {
		how |= p.retries[parameter{methodKey(call.Method), index}] | p.retries[parameter{call.Method.Name() + "#", index}]
	}
	if takes(callback, isTransaction) {
		how |= inTransaction
	}
	return how
}

// methodKey lets a call through an interface find the methods that may be behind it.
// That of a generic type ends before the signature, and so fits any.
func methodKey(method *types.Func) string {
	if method.Signature().RecvTypeParams().Len() > 0 && !types.IsInterface(method.Signature().Recv().Type()) {
		return method.Name() + "#"
	}
	return method.Name() + signatureKey(method.Signature())
}

// findRetries adds the package's own retry functions and wrappers to code.
func findRetries(code *program, functions []*ssa.Function) {
	for changed := true; changed; {
		changed = false
		for _, fn := range functions {
			for _, param := range fn.Params {
				key, ok := callbackParameter(param)
				if !ok || namedForOneAttempt.MatchString(fn.Name()) {
					continue
				}
				how := (&tracer{code, fn, map[ssa.Value]bool{}}).uses(param)
				if how&^code.retries[key] == 0 {
					continue
				}
				code.retries[key] |= how
				changed = true
				if method, ok := fn.Object().(*types.Func); ok && fn.Signature.Recv() != nil {
					code.retries[parameter{methodKey(method), key.Index}] |= how
				}
			}
		}
	}
}

func callbackParameter(param *ssa.Parameter) (parameter, bool) {
	fn := param.Parent()
	index := slices.Index(fn.Params, param) - len(fn.Params) + fn.Signature.Params().Len()
	if _, ok := param.Type().Underlying().(*types.Signature); !ok || index < 0 {
		return parameter{}, false
	}
	return parameter{functionName(fn), index}, true
}

// A tracer follows a parameter of home to where it is called.
type tracer struct {
	code *program
	home *ssa.Function
	seen map[ssa.Value]bool
}

func (t *tracer) uses(value ssa.Value) (how retry) {
	if t.seen[value] || value.Referrers() == nil {
		return 0
	}
	t.seen[value] = true
	for _, use := range *value.Referrers() {
		switch use := use.(type) {
		case *ssa.Call:
			how |= t.call(use, value)
		case *ssa.ChangeType:
			how |= t.uses(use)
		case *ssa.Phi:
			how |= t.uses(use)
		case *ssa.Store:
			if use.Val == value {
				for _, load := range loadsOf(use.Addr) {
					how |= t.uses(load)
				}
			}
		}
	}
	return how
}

// call judges a call of value, or one that passes it on.
func (t *tracer) call(call *ssa.Call, value ssa.Value) (how retry) {
	for i, arg := range call.Call.Args {
		if arg == value {
			how |= t.code.retryOf(&call.Call, i)
		}
	}
	if retriedInPlace(call) {
		how |= repeats
	}
	if commits(call.Parent()) {
		how |= inTransaction
	}
	if literal := call.Parent(); literal != t.home && literal.Parent() != nil {
		for instruction := range instructions(literal.Parent()) {
			if closure, ok := instruction.(*ssa.MakeClosure); ok && closure.Fn == literal {
				how |= t.uses(closure)
			}
		}
	}
	return how
}
