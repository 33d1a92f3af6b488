package retrycheck

import "go/token"

// A register is one value in a function.
type register int

// inert stands for every value that holds no pointer, such as a number.
const inert register = 0

// body is a function with its arithmetic left out. Fields are exported for encoding.
type body struct {
	Name      string
	Package   string
	Outermost string `json:",omitzero"` // the declared function around a literal; empty for a compiler's wrapper
	TakesTx   bool   `json:",omitzero"` // of a type that is always retried
	Handler   string `json:",omitzero"` // its signature, if it takes a Tx and working state
	Registers int
	Params    []register // the receiver comes first
	Captures  []register `json:",omitzero"`
	Result    register
	Blocks    []block
}

type block struct {
	Steps []step `json:"S,omitzero"`
	Next  []int  `json:"N,omitzero"`
	// Varies holds if two attempts may leave the block by different ways.
	Varies bool `json:"V,omitzero"`
	// How the function can end from here.
	Succeeds bool `json:"Y,omitzero"`
	Fails    bool `json:"F,omitzero"`
	// Commits holds if a transaction is open in this block.
	Commits bool `json:"C,omitzero"`
	// Unless is a transaction that has to be nil for the block to run.
	Unless register `json:",omitzero"`
	// The block goes on to NotNil if Pointer is not nil.
	Pointer register `json:"P,omitzero"`
	NotNil  int      `json:"Q,omitzero"`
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
	opTx                         // To = the attempt's transaction
	opChannel                    // the effect Name on the channel From
	opGo                         // a go statement
	opCall                       // To = Name(Args)
	opCallValue                  // To = From(Args), where Method is the variable or field
	opInvoke                     // To = From.Method(Args), where Name is the interface's method
)

// An access is what a load or store means for the next attempt.
type access int

const (
	moves    access = iota // nothing: the step only carries pointers
	tests                  // a read that only decides a branch
	reads                  // any other read
	defaults               // a write of a value that is the same on every attempt
	assigns                // a write of a value that may differ, or of a flag
	rewinds                // a seek, which makes a stream whole again
	relays                 // a write of a call's error, which is nil when the attempt goes on
	enters                 // a write or removal of a map's entry
	extends                // append's write into spare capacity
	sorts                  // the same order results however often it is done
	updates                // a write that builds on the old value
	consumes               // a read that uses up a stream
)

func (a access) writes() bool { return a >= defaults }

// A role is what a library does with an argument, as its parameter's type tells.
type role int

const (
	callback role = iota + 1
	source        // a reader
	sources       // a list of readers
	sink          // a writer
)

type step struct {
	Op     operation  `json:"O,omitzero"`
	To     register   `json:"T,omitzero"`
	From   register   `json:"F,omitzero"`
	Index  int        `json:"I,omitzero"`
	Access access     `json:"X,omitzero"`
	Name   string     `json:"N,omitzero"`
	Args   []register `json:"A,omitzero"`

	Roles     map[int]role `json:",omitzero"` // by index in Args
	Method    string       `json:",omitzero"`
	Interface string       `json:",omitzero"`
	Handler   string       `json:",omitzero"` // as in body
	Traits    trait        `json:"R,omitzero"`

	Ignored bool      `json:",omitzero"`
	Where   string    `json:"W,omitzero"` // file:line
	pos     token.Pos // means something only in the pass that made it
}

// A trait is what the types and constants of a call tell about its callee.
type trait int

const (
	passesTx      trait = 1 << iota
	passesContext       // in which a transaction may travel
	sealed              // an unexported method confines the interface to its package
	clock               // func() time.Time
	command             // it returns an error at most, so it is called for its effect
	resultUsed
	modifies // it is handed SQL that writes
)

func (s *step) has(t trait) bool { return s.Traits&t != 0 }
