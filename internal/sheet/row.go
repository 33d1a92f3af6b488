package sheet

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// maxRowLines bounds the search for the end of a quoted cell.
	maxRowLines = 10_000
	// As many columns as a spreadsheet has. An empty cell takes 16 times its size in memory.
	maxRowCells = 16_384
)

// A Row is one record. encoding/csv cannot serve: it refuses a stray quote, or
// with LazyQuotes lets one swallow the rest of the file, and it knows no lone CR.
type Row struct {
	// Line is where the row begins, and Lines how many it spans.
	Line, Lines int
	// Stray is the first column whose opening quote was taken as plain text, or -1.
	Stray int

	cells   []string
	tooWide bool
}

// Width is the number of cells, empty ones included.
func (r *Row) Width() int { return len(r.cells) }

// Cell returns a cell without its quotes and padding. One that the row lacks is empty.
// Pass it to [Text] or [Whole] for its value.
func (r *Row) Cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

// FilledFrom reports whether any cell from the column on holds something.
func (r *Row) FilledFrom(column int) bool {
	return column < len(r.cells) && slices.ContainsFunc(r.cells[column:], func(cell string) bool { return cell != "" })
}

// A source gives the lines from a row's first on.
type source func(offset int) (string, bool)

// split reads the row that begins at the source's first line. Any of the bytes
// in separators ends a cell.
func (r *Row) split(from source, separators string) {
	*r = Row{cells: r.cells[:0], Lines: 1, Stray: -1}
	rest, _ := from(0)
	for size := len(rest); ; rest = rest[1:] {
		cell, quoted := "", false
		if opened, found := strings.CutPrefix(strings.TrimLeft(rest, " "), `"`); found {
			var after string
			if cell, after, quoted = r.readQuoted(opened, from, separators, &size); quoted {
				rest = after
			} else if r.Stray < 0 {
				r.Stray = len(r.cells)
			}
		}
		if !quoted {
			end := strings.IndexAny(rest, separators)
			if end < 0 {
				end = len(rest)
			}
			cell, rest = strings.TrimRight(rest[:end], "\r\n"), rest[end:]
		}
		if !strings.HasPrefix(cell, "'") { // an escaped cell keeps its padding
			cell = trim(cell)
		}
		if r.cells = append(r.cells, cell); rest == "" || len(r.cells) == maxRowCells {
			r.tooWide = rest != ""
			return
		}
	}
}

// readQuoted reads on from an opening quote. The cell is a quoted one only if
// the first quote that is not doubled ends it.
func (r *Row) readQuoted(text string, from source, separators string, size *int) (cell, rest string, ok bool) {
	var content strings.Builder
	for spanned, grown := r.Lines, *size; ; {
		before, after, found := strings.Cut(text, `"`)
		content.WriteString(before)
		switch {
		case !found:
			next, more := from(spanned)
			if spanned, grown = spanned+1, grown+len(next); !more || grown > maxRowBytes || spanned > maxRowLines {
				return "", "", false
			}
			text = next
		case strings.HasPrefix(after, `"`):
			content.WriteByte('"')
			text = after[1:]
		default:
			after = strings.TrimLeftFunc(after, func(c rune) bool { return isPadding(c) && !strings.ContainsRune(separators, c) })
			if after != "" && strings.IndexByte(separators, after[0]) < 0 {
				return "", "", false
			}
			r.Lines, *size = spanned, grown
			return content.String(), after, true
		}
	}
}

// Pasting from web pages and joining files leave invisible characters behind.
func isPadding(c rune) bool {
	return unicode.IsSpace(c) || c == '\uFEFF' || c == '\u200B' || c == '\u200E' || c == '\u200F'
}

func trim(text string) string { return strings.TrimFunc(text, isPadding) }
