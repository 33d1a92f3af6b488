package retrycheck

import (
	"regexp"
	"strings"
	"sync"
)

// An effect's text finishes a sentence that starts with a function's name.
type effect struct {
	level level
	text  string
}

var (
	network   = &effect{harm, "uses the network" + onEveryAttempt + afterCommit}
	mail      = &effect{harm, "sends mail" + onEveryAttempt + afterCommit}
	broker    = &effect{harm, "talks to a broker" + onEveryAttempt + afterCommit}
	system    = &effect{harm, "touches files or the process" + onEveryAttempt + afterCommit}
	process   = &effect{harm, "runs a process" + onEveryAttempt + afterCommit}
	metric    = &effect{harm, "updates a metric" + onEveryAttempt + "count after the commit"}
	goroutine = &effect{harm, startsGoroutine}
	database  = &effect{harm, "reaches the database outside the transaction" + onEveryAttempt + "use the attempt's transaction"}
	otherTx   = &effect{harm, "uses another transaction" + onEveryAttempt + "use the attempt's own"}
	nestedRun = &effect{harm, "commits a second transaction" + onEveryAttempt + "pass the transaction down instead"}

	// Repeating these is wasteful, but seldom wrong.
	networkRead = &effect{breach, network.text}
	systemRead  = &effect{breach, system.text}
	measurement = &effect{breach, metric.text}
	workers     = &effect{breach, goroutine.text}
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
// return new memory, call the functions that they are handed, read the readers
// and write to the writers.
type rule struct {
	names    string // a regular expression for a whole functionName, with dots taken literally and % for any text
	effect   *effect
	changes  argument
	how      access // it changes that argument
	each     bool   // that argument is a list of destinations
	consumes argument
	shared   bool // what it writes to is made for goroutines to share
	once     bool // what it calls is not repeated
	locks    bool
	returns  argument // the result may lead to the same memory
	clones   argument // the result is a shallow copy
}

const (
	pgxPath     = `github.com/jackc/pgx(/v\d)?`
	clientPaths = `(google.golang.org/grpc|github.com/(redis/go-redis|go-redis/redis|aws/aws-sdk-go(-v2)?|labstack/echo))`
	metricPaths = `(` + otelPath + `/metric|github.com/prometheus/client_golang/%|expvar)`
	otelPath    = `go.opentelemetry.io/otel`
	jsonPaths   = `(encoding/json(/v2)?|github.com/go-json-experiment/json(/v1)?)`
	sortingFns  = `slices.Sort(Func|StableFunc)?`
)

// library is searched in order, so exceptions come before their package.
var library = []rule{
	{names: `error.Error|%.\w+.(Error|String|Unwrap)`},
	{names: txretryPath + `.Run|github.com/cockroachdb/cockroach-go%.ExecuteTx`, effect: nestedRun},
	{names: txretryPath + `.%`},
	{names: `(` + pgxPath + `|database/sql|github.com/jmoiron/sqlx).(Rows?|CollectableRow).Scan|` + pgxPath + `.ForEachRow`, changes: 2, how: assigns, each: true},
	{names: pgxPath + `.AppendRows`, changes: 1, how: extends, returns: 1},
	{names: pgxPath + `.Batch.Queue`, changes: 1, how: updates},
	{names: pgxPath + `.(Conn.%|Connect%|Begin%|LargeObject%)|` + pgxPath + `/(pgxpool.(Pool|Conn).%|pgxpool.(New|Connect)%|stdlib.%|pgconn.(PgConn.%|Connect%))`, effect: database},
	{names: pgxPath + `(/pgxpool)?.Tx.%|(database/sql|github.com/jmoiron/sqlx).Tx.(Exec|Query|Prepare|Commit|Rollback|NamedExec)%`, effect: otherTx},
	{names: pgxPath + `/pgtype.%.Scan%|database/sql.Null%.Scan`, changes: 1, how: assigns},
	{names: pgxPath + `(/pgconn|/pgtype|/pgxpool)?.%|github.com/jackc/(pgerrcode|pgconn|pgtype).%`},
	{names: `(database/sql|github.com/jmoiron/sqlx).((DB|Conn).%|Open%)`, effect: database},
	{names: `github.com/jmoiron/sqlx.Tx.(Get|Select)|github.com/jmoiron/sqlx.Rows?.StructScan|cloud.google.com/go/%.(DataTo|ToStruct)`, changes: 2, how: assigns},
	{names: `github.com/jmoiron/sqlx.Tx.(Get|Select)Context|cloud.google.com/go/spanner.Row.Column(ByName)?`, changes: 3, how: assigns},
	{names: `cloud.google.com/go/spanner.Row.Columns`, changes: 2, how: assigns, each: true},
	{names: `cloud.google.com/go/(spanner.Client.(Apply|ReadWriteTransaction|PartitionedUpdate)%|firestore.(DocumentRef.(Create|Set|Update|Delete)|CollectionRef.Add))`, effect: database},
	{names: `cloud.google.com/go/firestore.(Client|DocumentRef|CollectionRef).(Collection|Doc|NewDoc)`, returns: 1},
	{names: `gorm.io/gorm.DB.(Create%|Save|Update%|Delete|Exec|Transaction)`, effect: database, returns: 1},
	{names: `gorm.io/gorm.DB.(First|Take|Last|Find|Scan|Count)`, changes: 2, how: assigns, returns: 1},
	{names: `gorm.io/gorm.DB.%`, returns: 1},
	{names: `database/sql(/driver)?.%|github.com/(jmoiron/sqlx|lib/pq|Masterminds/squirrel).%|cloud.google.com/go/(spanner|firestore).%`},

	{names: `net.(Parse%|SplitHostPort|JoinHostPort|CIDRMask|IP(Net|Mask)?.%|IPv4%|(\w*Addr|Error).%)`},
	{names: `net/http.Header.(Set|Del)|net/url.Values.(Set|Del)|net/http.Request.Set%`, changes: 1, how: assigns},
	{names: `net/http.Header.Add|net/url.Values.Add|net/http.Request.Add%`, changes: 1, how: updates},
	{names: `net/http.(StatusText|Canonical%|NewRequest%|MaxBytesReader|Detect%|Parse%|(Header|Cookie|Request).%|ResponseWriter.Header)|net/(url|netip|mail|textproto).%`},
	{names: `net/smtp.%|github.com/(wneessen/go-mail|emersion/go-smtp).%|gopkg.in/gomail%`, effect: mail},
	{names: `google.golang.org/(grpc/(status|codes|metadata|peer|internal/status)|protobuf/%|genproto/%).%|github.com/golang/protobuf/%`},
	{names: `github.com/aws/aws-sdk-go(-v2)?/aws.%|github.com/labstack/echo%.(NewHTTPError|HTTPError.%|Context.(Param|Query\w+|Get|Request))`},
	{names: `net.(Lookup|Resolve|Interface)%|net/http.(Client.)?(Get|Head)|` + clientPaths + `[./]%.(Get|MGet|HGet|Head|List|Describe|Exists)\w*`, effect: networkRead},
	{names: `github.com/(redis/go-redis|go-redis/redis)%Cmd.%`},
	{names: `(net|crypto/tls|` + clientPaths + `)[./]%`, effect: network},
	{names: `github.com/(rabbitmq/amqp091-go|streadway/amqp|nats-io/nats.go|segmentio/kafka-go|twmb/franz-go|IBM/sarama)[./]%`, effect: broker},
	{names: `os.(Getenv|LookupEnv|Environ|ExpandEnv|Getpid|Hostname|Is%|%Error.%)|io/fs.(FileInfo|FileMode|DirEntry).%`},
	{names: `os.File.Write(String)?`, changes: 1, how: updates, shared: true},
	{names: `os.File.Read`, consumes: 1},
	{names: `(os.File|io.Seeker|(bufio|bytes|strings).Reader).(Seek|Reset)`, changes: 1, how: rewinds},
	{names: `(bytes.Buffer|strings.Builder|hash.Hash).(Reset|Truncate)`, changes: 1, how: assigns},
	{names: `io/ioutil.(ReadAll|NopCloser)`},
	{names: `(os|io/ioutil).(Open|Read\w+|L?[sS]tat|File.(Stat|Name|Close|ReadAt))|io/fs.(Read%|Walk%|Glob|Stat|FS.%)|path/filepath.(Walk%|Glob|EvalSymlinks)`, effect: systemRead},
	{names: `os/exec.%`, effect: process},
	{names: `(os|syscall|io/ioutil|golang.org/x/sys)[./]%`, effect: system},

	{names: otelPath + `/metric.With%`},
	{names: metricPaths + `.%.(Set%|Record|Observe%)`, effect: measurement},
	{names: metricPaths + `.%.(Add%|Sub|Inc|Dec)`, effect: metric},
	{names: `github.com/prometheus/client_golang/prometheus.%Vec.With%`},
	{names: otelPath + `(/trace|/attribute|/codes|/propagation|/baggage|/semconv/%)?.%|github.com/opentracing/%|go.opencensus.io/trace.%`},
	{names: `(log|log/slog|go.uber.org/zap(/zapcore)?|k8s.io/klog%|github.com/(rs/zerolog(/log)?|sirupsen/logrus|go-logr/logr|hashicorp/go-hclog)).%`},
	{names: `testing.%|github.com/stretchr/testify/(assert|require).%`},

	{names: `(time|context).AfterFunc`, effect: goroutine},
	{names: `sync.WaitGroup.Go|golang.org/x/sync/errgroup.Group.(Try)?Go`, effect: workers},
	{names: `context.Context.Value|sync.Map.Load|sync/atomic.%.Load`, returns: 1},
	{names: `sync.Once.Do`, once: true},
	{names: `sync.((RW)?Mutex|Locker).Lock`, locks: true},
	{names: `sync.((RW)?Mutex.%|Locker.%|Pool.%|Map.Range|Once(Func|Values?))|sync/atomic.Load%`},
	{names: `sync/atomic.(%.Store|Store%)|sync.Map.Clear|time.(Timer|Ticker).%`, changes: 1, how: assigns, shared: true},
	{names: `sync(/atomic)?.%`, changes: 1, how: updates, shared: true},

	{names: sortingFns + `|sort.(Sort|Stable|Slice|SliceStable|Strings|Ints|Float64s|%Slice.Sort)`, changes: 1, how: sorts},
	{names: `sort.Reverse`, returns: 1},
	{names: `maps.Clone`, clones: 1},
	{names: `container/heap.%|container/list.List.(Push|Insert|Move|Remove)%`, changes: 1, how: updates},
	{names: `container/list.%`, returns: 1},
	{names: `math/big.(Int|Rat|Float).(Cmp%|Sign%|Is%|U?[iI]nt64|Float%|String|Text|Bytes|Bit|BitLen|Format|Marshal%|Num|Denom|RatString|ProbablyPrime)`},
	{names: `math/big.(Int|Rat|Float).Set%`, changes: 1, how: assigns, returns: 1},
	{names: `math/big.(Int|Rat|Float).%`, changes: 1, how: updates, returns: 1},

	{names: `(` + jsonPaths + `|encoding/(xml|gob)).Decoder.Decode`, consumes: 1, changes: 2, how: assigns},
	{names: `(` + jsonPaths + `|encoding/xml).Unmarshal(Read|Decode)?|errors.As`, changes: 2, how: assigns},
	{names: `(` + jsonPaths + `|encoding/(xml|csv|gob)).(MarshalEncode|Encoder.Encode|Writer.Write%)`, changes: 1, how: updates},
	{names: `(` + jsonPaths + `|encoding/xml).Decoder.(Token|More)|(encoding/csv|bufio|bytes|strings|io|archive/tar|compress/%|mime/multipart).\w*(Reader|Buffer|Scanner).(Read(All|Byte|Bytes|Rune|String|Line|Slice)?|Next%|Scan|Discard|WriteTo)`, consumes: 1},
	{names: `bytes.NewBuffer`, returns: 1},
	{names: `encoding/binary.%.Put%|encoding/base(32|64).Encoding.(En|De)code`, changes: 2, how: assigns},
	{names: `fmt.Sscan(ln)?`, changes: 2, how: assigns, each: true},
	{names: `fmt.Sscanf`, changes: 3, how: assigns, each: true},
	{names: `encoding/(binary|hex).(Put%|Encode|Decode)|crypto/rand.Read|(time|github.com/google/uuid).%.(Unmarshal%|Scan)`, changes: 1, how: assigns},
	{names: `(bytes.Buffer|strings.Builder|bufio.Writer|io.\w*Writer).(Write%|ReadFrom)`, changes: 1, how: updates},

	{names: `(bufio|bytes|cmp|context|errors|fmt|html|io|iter|maps|mime|path|reflect|regexp|runtime|slices|sort|strconv|strings|time|unique|unsafe).%`},
	{names: `(archive|compress|crypto|encoding|hash|html|internal|math|mime|path|runtime|text|unicode|golang.org/x/(text|crypto))[./]%`},
	{names: `github.com/(go-json-experiment/json|(google|gofrs)/uuid|shopspring/decimal|oklog/ulid|cespare/xxhash)[./]%`},
	{names: `(github.com/(pkg/errors|cockroachdb/errors|go-errors/errors|hashicorp/go-multierror|zeebo/errs)|golang.org/x/xerrors|go.uber.org/multierr)[./]%`},
	{names: `%.\w*([sS]can\w*|[rR]ows?\w*).Scan`, changes: 2, how: assigns, each: true},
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
	for path := range strings.SplitSeq(flags.pure, ",") {
		if path != "" && (strings.HasPrefix(name, path+".") || strings.HasPrefix(name, path+"/")) {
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

func isDatabase(name string) bool {
	r := lookUp(name)
	return r != nil && r.effect == database
}

var modelledNames = compile(sortingFns + `|maps.Clone`)

// modelled holds for the functions of followed packages whose rule says more
// than their code does.
func modelled(name string) bool { return modelledNames.MatchString(name) }
