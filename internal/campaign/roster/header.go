package roster

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

const (
	defaultColumn = "user_id"
	anyDelimiter  = ",;\t"
	// A file without a header is refused without being read to its end.
	maxTitleLines = 50
)

// A header says how to find the id in a row.
type header struct {
	cells      []string
	delimiters string
	column     int
	name       string // the id column's, folded
}

// fold makes user_id, User ID and userId the same.
func fold(heading string) string {
	return strings.Map(func(c rune) rune {
		if isPadding(c) || c == '_' || c == '-' {
			return -1
		}
		return unicode.ToLower(c)
	}, heading)
}

// findHeader passes over titles and the header, and returns the header's line.
func findHeader(file *lines, column string) (h header, line int, err error) {
	var first string
	for titles := 0; titles < maxTitleLines; file.skip(1) {
		text, more := file.peek(0)
		if !more {
			break
		}
		if trim(text) == "" {
			continue
		}
		if h, spanned, err := readHeader(file, column); spanned > 0 {
			line = file.number
			file.skip(spanned)
			return h, line, err
		}
		if titles++; titles == 1 {
			first, line = text, file.number
		}
	}
	if first == "" {
		return h, 0, cmp.Or(file.err(), refuse("line 1: the file is empty"))
	}
	return h, 0, cmp.Or(file.err(), refuse(
		"line %d: no column is headed %q here or below; the file begins %.80q. Add that header, or name the id column with --column (?column= in the API). The file must be CSV or TSV, in UTF-8 or in UTF-16 with a byte-order mark",
		line, cmp.Or(column, defaultColumn), first))
}

// readHeader returns how many lines the header at the current line spans, or 0 if it is none.
func readHeader(file *lines, column string) (h header, spanned int, err error) {
	h.name = fold(cmp.Or(column, defaultColumn))
	var matches []int
	for _, delimiter := range anyDelimiter {
		var r row
		r.split(file.peek, string(delimiter))
		if found := matching(r.cells, h.name, column); len(found) > 0 && len(r.cells) > len(h.cells) {
			h.cells, h.delimiters, matches, spanned = r.cells, string(delimiter), found, r.lines
		}
	}
	switch {
	case spanned == 0:
		return h, 0, nil
	case len(matches) > 1:
		return h, spanned, refuse("line %d: columns %d and %d are both headed like %q; rename one",
			file.number, matches[0]+1, matches[1]+1, cmp.Or(column, defaultColumn))
	case len(h.cells) == 1:
		h.delimiters = anyDelimiter // the header does not tell
	}
	h.column = matches[0]
	return h, spanned, nil
}

// matching lists the cells that fold to name, or only those spelled exactly as asked.
func matching(cells []string, name, asked string) (found []int) {
	exact := asked != "" && slices.Contains(cells, asked)
	for i, cell := range cells {
		if exact && cell == asked || !exact && cell != "" && fold(cell) == name {
			found = append(found, i)
		}
	}
	return found
}
