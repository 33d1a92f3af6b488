package retrycheck

// Real structs nest less deeply. The limit ends the copying of a cell into its
// own field, which merging unrelated values can bring about.
const maxFieldDepth = 8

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
	// outside names the state, if it outlives an attempt.
	outside string
	global  bool

	dynamicType string // of the value in an interface
	function    string // of a closure, whose fields are what it captured
}

// nothing is the cell of inert values. It never changes.
var nothing = &cell{opaque: true}

// memory notes whether a round of the walk has learnt anything.
type memory struct{ changed bool }

func opaqueCell() *cell {
	c := &cell{opaque: true}
	c.targets = []*cell{c}
	return c
}

func outsideCell(name string) *cell {
	c := opaqueCell()
	c.outside = name
	return c
}

func (m *memory) point(from, to *cell) {
	if from.opaque || from.points[to] {
		return
	}
	if from.points == nil {
		from.points = map[*cell]bool{}
	}
	from.points[to], from.targets = true, append(from.targets, to)
	m.changed = true
}

func (m *memory) field(c *cell, index int) *cell {
	if c.opaque || c.depth == maxFieldDepth {
		return c
	}
	for len(c.fields) <= index {
		c.fields = append(c.fields, nil)
	}
	if c.fields[index] == nil {
		c.fields[index] = &cell{depth: c.depth + 1}
	}
	// A struct has targets of its own when it was copied out of an opaque cell.
	for _, target := range c.targets {
		m.point(c.fields[index], target)
	}
	return c.fields[index]
}

func (m *memory) assign(to, from *cell) {
	if to == from {
		return
	}
	for _, target := range from.targets {
		m.point(to, target)
	}
	for index, field := range from.fields {
		if field != nil {
			m.assign(m.field(to, index), field)
		}
	}
}
