package roster

import (
	"cmp"
	"slices"
	"unicode"

	"github.com/purchased/purchased/purchase"
)

// MaxOddest is as many unknown ids as a person will read.
const MaxOddest = 20

// classes is a set of kinds of characters.
type classes uint8

const (
	digit classes = 1 << iota
	lower
	upper
	caseless // letters, as of Korean
	space
	other
)

func classesOf[ID ~string](id ID) (set classes) {
	for _, c := range string(id) {
		switch {
		case unicode.IsDigit(c):
			set |= digit
		case unicode.IsLower(c):
			set |= lower
		case unicode.IsUpper(c):
			set |= upper
		case unicode.IsLetter(c):
			set |= caseless
		case unicode.IsSpace(c):
			set |= space
		default:
			set |= other
		}
	}
	return set
}

// A Census counts a file's ids by shape: the kinds of characters in them, and
// their length. The rarer its shape, the odder an id. That puts a total, a note
// or a "null" ahead of new players, in any language.
type Census struct {
	byClasses [2 * other]int
	shapes    map[[2]int]*shape
}

type shape struct {
	count   int
	last    purchase.UserID
	unknown []Recipient
}

func (c *Census) shapeOf(user purchase.UserID) *shape {
	key := [2]int{int(classesOf(user)), len(user)}
	if c.shapes == nil {
		c.shapes = map[[2]int]*shape{}
	}
	if c.shapes[key] == nil {
		c.shapes[key] = new(shape)
	}
	return c.shapes[key]
}

// Count adds an id of the file. A value that only repeats itself stays rare.
func (c *Census) Count(user purchase.UserID) {
	if s := c.shapeOf(user); s.last != user {
		s.count, s.last = s.count+1, user
		c.byClasses[classesOf(user)]++
	}
}

// Unknown notes a row whose id the shop has never seen.
func (c *Census) Unknown(row Recipient) {
	s := c.shapeOf(row.User)
	if len(s.unknown) < MaxOddest && !slices.ContainsFunc(s.unknown, func(kept Recipient) bool { return kept.User == row.User }) {
		s.unknown = append(s.unknown, row)
	}
}

// Oddest returns up to [MaxOddest] of the unknown rows, the oddest first.
func (c *Census) Oddest() (rows []Recipient) {
	for _, s := range c.shapes {
		rows = append(rows, s.unknown...)
	}
	slices.SortFunc(rows, func(a, b Recipient) int {
		return cmp.Or(c.byClasses[classesOf(a.User)]-c.byClasses[classesOf(b.User)], c.shapeOf(a.User).count-c.shapeOf(b.User).count, a.Line-b.Line)
	})
	return rows[:min(len(rows), MaxOddest)]
}
