package retrycheck

import (
	"encoding/json"
	"fmt"
	"go/token"
)

// program is the fact of a package: its functions and those of the followed
// packages below it. A driver hands on package facts of direct imports only, so
// each has to be complete. Fields are exported for encoding.
type program struct {
	Bodies  map[string]*body
	Methods map[string]map[string]string // type, then method name, to function
}

func (*program) AFact() {}

// GobEncode goes through JSON, which sorts map keys: a fact must always encode
// to the same bytes.
func (p *program) GobEncode() ([]byte, error) { return json.Marshal(p) }

func (p *program) GobDecode(data []byte) error { return json.Unmarshal(data, p) }

func (p *program) String() string { return fmt.Sprintf("%d functions", len(p.Bodies)) }

// A register is one value in a function.
type register int

// inert stands for every value that holds no pointer, such as a number.
const inert register = 0

// body is a function with its control flow and arithmetic left out.
type body struct {
	Name      string
	Package   string
	Outermost string // the declared function around a literal; empty for a compiler's wrapper
	TakesTx   bool
	Registers int
	Params    []register // the receiver comes first
	Captures  []register
	Result    register
	Steps     []step
}

type operation int

const (
	opAllocate  operation = iota // To = new memory
	opGlobal                     // To = &Name
	opCopy                       // To = From
	opField                      // To = From.Index
	opSetField                   // To.Index = From
	opFieldAddr                  // To = &From.Index
	opLoad                       // To = *From
	opStore                      // *To = From
	opClosure                    // To = function Name, capturing Args
	opBox                        // To = From, of type Name, in an interface
	opUnbox                      // To = From.(Name)
	opReceive                    // <-From
	opEffect                     // the effect Name, whatever the operands
	opCall                       // To = Name(Args)
	opCallValue                  // To = From(Args)
	opInvoke                     // To = From.Method(Args), where Name is the interface's method
)

type step struct {
	Op       operation
	To, From register
	Index    int
	Name     string
	Args     []register

	Method          string
	Implementations []string // of Method, if no other package can add one
	Callbacks       []int    // which Args are functions
	Trusted         bool     // the signature vouches for a callee that is out of sight

	Ignored bool
	Where   string    // file:line
	pos     token.Pos // means something only in the pass that made it
}
