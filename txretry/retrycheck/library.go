package retrycheck

import (
	"regexp"
	"strings"
	"sync"
)

// An effect finishes a sentence that starts with a function's name.
type effect string

const (
	network   effect = "uses the network" + onEveryAttempt + useTheOutbox
	mail      effect = "sends mail" + onEveryAttempt + useTheOutbox
	broker    effect = "talks to a broker" + onEveryAttempt + useTheOutbox
	system    effect = "touches files or the process" + onEveryAttempt + useTheOutbox
	process   effect = "runs a process" + onEveryAttempt + useTheOutbox
	metric    effect = "updates a metric" + onEveryAttempt + "count after Run returns, or from an outbox row"
	goroutine effect = startsGoroutine
	database  effect = "reaches the database outside the transaction" + onEveryAttempt + "use the Tx"
	nestedRun effect = "commits a second transaction" + onEveryAttempt + "pass the Tx down instead"
)

// An argument is counted from 1, and a method's receiver is the first.
type argument int

func (a argument) of(args []*cell) *cell {
	if a == 0 || int(a) > len(args) {
		return nil
	}
	return args[a-1]
}

// A rule says what the matching library functions do. With only names, they
// are pure: they return new memory and call the functions that they are handed.
type rule struct {
	names   string // a regular expression for a whole functionName, with dots taken literally and % for any text
	effect  effect
	writes  argument
	each    bool     // writes is a list of destinations
	returns argument // the result may lead to the same memory
	clones  argument // the result is a shallow copy
}

const (
	pgxPath    = `github.com/jackc/pgx/v5`
	otelPath   = `go.opentelemetry.io/otel`
	jsonPaths  = `(encoding/json(/v2)?|github.com/go-json-experiment/json(/v1)?)`
	sortingFns = `slices.Sort(Func|StableFunc)?`
)

// library is searched in order, so exceptions come before their package.
var library = []rule{
	{names: `error.Error|%.\w+.(Error|String|Unwrap)`},
	{names: txretryPath + `.Run`, effect: nestedRun},
	{names: txretryPath + `.%`},
	{names: pgxPath + `.(Rows?|CollectableRow).Scan`, writes: 2, each: true},
	{names: pgxPath + `.ForEachRow`, writes: 2, each: true},
	{names: pgxPath + `.AppendRows`, writes: 1, returns: 1},
	{names: pgxPath + `.(Conn.%|Connect%|Begin%|LargeObject%)|` + pgxPath + `/(pgxpool.%|stdlib.%|pgconn.(PgConn.%|Connect%))`, effect: database},
	{names: pgxPath + `.(Tx.%|Batch.Queue)|` + pgxPath + `/pgtype.%.Scan%`, writes: 1},
	{names: pgxPath + `(/pgconn|/pgtype)?.%|github.com/jackc/pgerrcode.%`},
	{names: `database/sql.((DB|Conn|Tx|Stmt).%|Open%)`, effect: database},
	{names: `database/sql(/driver)?.%`},

	{names: `net.(Parse%|SplitHostPort|JoinHostPort|IP(Net|Mask)?.%|IPv4%|(Addr|Error).%)`},
	{names: `net/http.(Header|Request).(Set|Add|Del)%|net/url.Values.(Set|Add|Del)`, writes: 1},
	{names: `net/http.(StatusText|CanonicalHeaderKey|NewRequest%|Header.%|Request.(Context|PathValue|UserAgent|Cookie))|net/(url|netip|mail).%`},
	{names: `net/smtp.%|github.com/(wneessen/go-mail|emersion/go-smtp).%|gopkg.in/gomail%`, effect: mail},
	{names: `(net|crypto/tls|google.golang.org/grpc|github.com/(redis/go-redis|aws/aws-sdk-go(-v2)?|labstack/echo))[./]%`, effect: network},
	{names: `github.com/(rabbitmq/amqp091-go|nats-io/nats.go|segmentio/kafka-go|twmb/franz-go|IBM/sarama)[./]%`, effect: broker},
	{names: `os.(Getenv|LookupEnv|Environ|ExpandEnv|Getpid|Hostname|Is%|%Error.%)`},
	{names: `os.File.Write(String)?`, writes: 1},
	{names: `os/exec.%`, effect: process},
	{names: `(os|syscall|io/ioutil|golang.org/x/sys)[./]%|io/fs.(Read%|Walk%|Glob|Stat|FS.%)|path/filepath.(Walk%|Glob|EvalSymlinks)`, effect: system},

	{names: otelPath + `/metric.With%`},
	{names: `(` + otelPath + `/metric|github.com/prometheus/client_golang/%|expvar).%.(Add%|Sub|Inc|Dec|Set%|Record|Observe%)`, effect: metric},
	{names: `github.com/prometheus/client_golang/prometheus.%Vec.With%`},
	{names: otelPath + `(/trace|/attribute|/codes|/propagation|/baggage|/semconv/%)?.%`},
	{names: `(log|log/slog|go.uber.org/zap|github.com/(rs/zerolog(/log)?|sirupsen/logrus|go-logr/logr)).%`},
	{names: `testing.%|github.com/stretchr/testify/(assert|require).%`},

	{names: `(time|context).AfterFunc|sync.WaitGroup.Go|golang.org/x/sync/errgroup.Group.(Try)?Go`, effect: goroutine},
	{names: `context.Context.Value|sync.Map.Load|sync/atomic.%.Load`, returns: 1},
	{names: `sync.((RW)?Mutex.%|Locker.%|Pool.%|Map.Range|Once(Func|Values?))|sync/atomic.Load%`},
	{names: `sync(/atomic)?.%|time.(Timer|Ticker).%`, writes: 1},

	{names: sortingFns + `|sort.(Sort|Stable|Slice|SliceStable|Strings|Ints|Float64s|%Slice.S(ort|wap))`, writes: 1},
	{names: `sort.Reverse`, returns: 1},
	{names: `maps.Clone`, clones: 1},
	{names: `container/heap.%|container/list.List.(Push|Insert|Move|Remove|Init)%`, writes: 1},
	{names: `container/list.%`, returns: 1},
	{names: `math/big.(Int|Rat|Float).(Cmp%|Sign%|Is%|U?[iI]nt64|Float%|String|Text|Bytes|Bit|BitLen|Format|Marshal%|Num|Denom|RatString|ProbablyPrime)`},
	{names: `math/big.(Int|Rat|Float).%`, writes: 1, returns: 1},

	{names: `(` + jsonPaths + `|encoding/xml).(Unmarshal(Read|Decode)?|Decoder.Decode)|errors.As`, writes: 2},
	{names: `(` + jsonPaths + `|encoding/(xml|csv|gob)).(Marshal(Write|Encode)|Encoder.Encode|Writer.%)`, writes: 1},
	{names: `(` + jsonPaths + `|encoding/%|bufio|compress/%|io|text/tabwriter).New(Encoder|Decoder|Writer%|Reader%|Scanner)|bytes.NewBuffer`, returns: 1},
	{names: `(text|html)/template.Template.Execute%|encoding/binary.%.(Put|Append)%|encoding/base(32|64).Encoding.(Append)?(En|De)code|hash.Hash.Sum`, writes: 2},
	{names: `fmt.Sscan(ln)?`, writes: 2, each: true},
	{names: `fmt.Sscanf`, writes: 3, each: true},
	{names: `fmt.(Fprint|Append)%|strconv.Append%|encoding/(binary|hex).(Put%|Append%|Write|Encode|Decode)|crypto/rand.Read`, writes: 1},
	{names: `(bytes.Buffer|strings.Builder).(Write%|Read%|Reset|Truncate|Grow|Next)|(bytes|strings).Reader.(Read%|Seek|Reset)|hash.Hash.Reset`, writes: 1},
	{names: `io.(Copy%|Read%|Write%|Closer.%|Seeker.%|(Byte|String|Rune)%)|bufio.(Reader|Writer|Scanner).%`, writes: 1},
	{names: `(time|github.com/google/uuid).%.(Unmarshal%|Scan)`, writes: 1},

	{names: `(bufio|bytes|cmp|context|errors|fmt|html|io|iter|maps|mime|path|reflect|regexp|runtime|slices|sort|strconv|strings|time|unique|unsafe).%`},
	{names: `(compress|crypto|encoding|hash|html|internal|math|path|runtime|text|unicode|golang.org/x/(text|crypto))[./]%`},
	{names: `github.com/(go-json-experiment/json|google/uuid|shopspring/decimal|oklog/ulid|cespare/xxhash)[./]%`},
}

// harmlessGlobals may be written to: they are logs, or sources of randomness.
var harmlessGlobals = []string{"os.Stdout", "os.Stderr", "io.Discard", "crypto/rand.Reader"}

func compile(names string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.NewReplacer(`.`, `\.`, `%`, `.*`).Replace(names) + `)$`)
}

var (
	patterns = sync.OnceValue(func() []*regexp.Regexp {
		compiled := make([]*regexp.Regexp, len(library))
		for i, r := range library {
			compiled[i] = compile(r.names)
		}
		return compiled
	})
	matches sync.Map // from a name to its *rule, as a walk asks again each round
)

// lookUp returns the rule for a library function, or nil.
func lookUp(name string) *rule {
	for path := range strings.SplitSeq(purePackages, ",") {
		if strings.HasPrefix(name, path+".") || strings.HasPrefix(name, path+"/") {
			return &rule{}
		}
	}
	if match, ok := matches.Load(name); ok {
		return match.(*rule) //nolint:forcetypeassert // nothing else is stored
	}
	var match *rule
	for i, pattern := range patterns() {
		if pattern.MatchString(name) {
			match = &library[i]
			break
		}
	}
	matches.Store(name, match)
	return match
}

var modelledNames = compile(sortingFns + `|maps.Clone`)

// modelled holds for the functions of followed packages whose rule says more
// than their code does.
func modelled(name string) bool { return modelledNames.MatchString(name) }
