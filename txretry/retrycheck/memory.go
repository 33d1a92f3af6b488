package retrycheck

// Real data nests less deeply. The limit ends linked lists, and the copying of a
// cell into its own field, which merging unrelated values can bring about.
const maxDepth = 8

// maxSize bounds the cells and pointers of one walk, and with them its memory.
const maxSize = 200_000

// A variable is state that outlives an attempt.
type variable struct {
	name          string
	global        bool
	given         bool // it came from a caller
	receiver      bool
	madeElsewhere bool // by a call, so that its fields may well be nil
	context       bool
	body          *cell // of an HTTP request that was made with one
	dead          bool  // nothing reads it after the last attempt
}

// A cell is a variable, a field, or a piece of allocated memory. It knows every
// cell that it may point to at any time.
type cell struct {
	targets []*cell
	points  map[*cell]bool
	fields  []*cell
	depth   int

	// An opaque cell also stands for its fields and for all that it leads to.
	// It gains no targets, or one shared pointer would taint all of that.
	opaque bool

	// A cell that was there before the attempt is part of a tree, which grows
	// from its variable as the code reaches into it.
	outside  *variable
	parent   *cell
	pointee  *cell
	indirect bool // a pointer lies between it and the variable

	dynamicType string // of the value in an interface
	function    string // of a closure, whose fields are what it captured
}

// nothing is the cell of inert values. It never changes.
var nothing = &cell{opaque: true}

// memory notes whether a round of the walk has learnt anything.
type memory struct {
	changed bool
	size    int
}

func (m *memory) full() bool { return m.size >= maxSize }

func opaqueCell() *cell {
	c := &cell{opaque: true}
	c.targets = []*cell{c}
	return c
}

func outsideCell(v *variable) *cell { return &cell{outside: v} }

func (m *memory) child(c *cell) *cell {
	m.size++
	return &cell{depth: c.depth + 1, outside: c.outside, parent: c, indirect: c.indirect}
}

// within holds if c is whole, or is reached through it.
func (c *cell) within(whole *cell) bool {
	return c != nil && (c == whole || c.parent.within(whole))
}

// original returns what an outside cell pointed to before the attempt.
func (m *memory) original(c *cell) *cell {
	if c.depth == maxDepth {
		return c
	}
	if c.pointee == nil {
		c.pointee = m.child(c)
		c.pointee.indirect = true
	}
	return c.pointee
}

func (m *memory) point(from, to *cell) {
	if from.opaque || from.points[to] || m.full() {
		return
	}
	if from.points == nil {
		from.points = map[*cell]bool{}
	}
	from.points[to], from.targets = true, append(from.targets, to)
	m.changed = true
	m.size++
}

func (m *memory) part(c *cell, index int) *cell {
	if c.opaque || c.depth == maxDepth {
		return c
	}
	for len(c.fields) <= index {
		c.fields = append(c.fields, nil)
	}
	if c.fields[index] == nil {
		c.fields[index] = m.child(c)
	}
	return c.fields[index]
}

// field returns a part of a struct. The struct has targets of its own when it
// was copied from memory of unknown shape, and its parts inherit them.
func (m *memory) field(c *cell, index int) *cell {
	field := m.part(c, index)
	for _, target := range c.targets {
		if source := target.parent; source != nil && source.pointee == target {
			m.assign(field, m.part(source, index))
		} else {
			m.point(field, target)
		}
	}
	return field
}

func (m *memory) assign(to, from *cell) {
	if to == from || to.opaque || m.full() {
		return
	}
	if from.outside != nil {
		m.point(to, m.original(from))
	}
	for _, target := range from.targets {
		m.point(to, target)
	}
	if from.outside != nil {
		return // its original stands for what all its fields point to
	}
	for index, field := range from.fields {
		if field != nil {
			m.assign(m.field(to, index), field)
		}
	}
}
