package roster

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

// A row is one record. encoding/csv cannot serve: it refuses a stray quote, or
// with LazyQuotes lets one swallow the rest of the file, and it knows no lone CR.
type row struct {
	cells []string // without padding or quotes
	lines int      // how many it spans
	// stray is the first cell whose opening quote was taken as plain text, or -1.
	stray int
	// unclosed holds if such a quote was still open at the end of its line.
	unclosed bool
	// tooWide holds if the row goes on past maxRowCells.
	tooWide bool
}

// A source gives the lines from a row's first on.
type source func(offset int) (string, bool)

func alone(line string) source {
	return func(offset int) (string, bool) { return line, offset == 0 }
}

// split reads the row that begins at the source's first line. Any of the bytes
// in delimiters ends a cell.
func (r *row) split(from source, delimiters string) {
	*r = row{cells: r.cells[:0], lines: 1, stray: -1}
	rest, _ := from(0)
	for size := len(rest); ; rest = rest[1:] {
		cell, quoted := "", false
		if opened, found := strings.CutPrefix(strings.TrimLeft(rest, " "), `"`); found {
			var after string
			if cell, after, quoted = r.readQuoted(opened, from, delimiters, &size); quoted {
				rest = after
			} else if r.stray < 0 {
				r.stray = len(r.cells)
			}
		}
		if !quoted {
			end := strings.IndexAny(rest, delimiters)
			if end < 0 {
				end = len(rest)
			}
			cell, rest = rest[:end], rest[end:]
		}
		if r.cells = append(r.cells, trim(cell)); rest == "" || len(r.cells) == maxRowCells {
			r.tooWide = rest != ""
			return
		}
	}
}

// readQuoted reads on from an opening quote. The cell is a quoted one only if
// the first quote that is not doubled ends it.
func (r *row) readQuoted(text string, from source, delimiters string, size *int) (cell, rest string, ok bool) {
	var content strings.Builder
	for spanned, grown := r.lines, *size; ; {
		before, after, found := strings.Cut(text, `"`)
		content.WriteString(before)
		switch {
		case !found:
			next, more := from(spanned)
			if spanned, grown = spanned+1, grown+len(next); !more || grown > maxRowBytes || spanned > maxRowLines {
				r.unclosed = true
				return "", "", false
			}
			content.WriteByte('\n')
			text = next
		case strings.HasPrefix(after, `"`):
			content.WriteByte('"')
			text = after[1:]
		default:
			after = strings.TrimLeftFunc(after, func(c rune) bool { return isPadding(c) && !strings.ContainsRune(delimiters, c) })
			if after != "" && strings.IndexByte(delimiters, after[0]) < 0 {
				r.unclosed = r.unclosed || spanned > r.lines
				return "", "", false
			}
			r.lines, *size = spanned, grown
			return content.String(), after, true
		}
	}
}

func (r *row) cell(index int) string {
	if index < len(r.cells) {
		return r.cells[index]
	}
	return ""
}

// filledFrom reports whether any cell from the index on holds something.
func (r *row) filledFrom(index int) bool {
	return index < len(r.cells) && slices.ContainsFunc(r.cells[index:], func(cell string) bool { return cell != "" })
}

// Pasting from web pages and joining files leave invisible characters behind.
func isPadding(c rune) bool {
	return unicode.IsSpace(c) || c == '\uFEFF' || c == '\u200B' || c == '\u200E' || c == '\u200F'
}

func trim(text string) string { return strings.TrimFunc(text, isPadding) }
