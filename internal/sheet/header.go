package sheet

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	anySeparator = ",;\t"
	// A file without a header is refused without being read to its end.
	maxTitleLines = 50
)

// Fold makes user_id, User ID and userId the same, and also the composed and
// decomposed forms of a letter, as macOS writes Korean.
func Fold(heading string) string {
	return strings.Map(func(c rune) rune {
		if isPadding(c) || c == '_' || c == '-' {
			return -1
		}
		return unicode.ToLower(c)
	}, norm.NFKC.String(heading))
}

// Column returns the index of the column with a heading, or -1. One that is
// spelled the same wins over others like it. Several are an error.
func (r *Reader) Column(heading string) (int, error) { return r.column(heading, true) }

func (r *Reader) column(heading string, exact bool) (int, error) {
	switch found := matching(r.Header, heading, exact); len(found) {
	case 0:
		return -1, nil
	case 1:
		return found[0], nil
	default:
		return -1, r.refuse("line %d: columns %d and %d are both headed like %q; rename one", r.HeaderLine, found[0]+1, found[1]+1, heading)
	}
}

// matching lists the cells that fold as the heading does, or only those spelled the same.
func matching(cells []string, heading string, exact bool) (found []int) {
	exact, folded := exact && slices.Contains(cells, heading), Fold(heading)
	for i, cell := range cells {
		if cell == heading || !exact && cell != "" && Fold(cell) == folded {
			found = append(found, i)
		}
	}
	return found
}

// findHeader passes over the titles and the header. Of the separators that
// show the key's heading, the one that gives most cells is the file's.
func (r *Reader) findHeader(options Options) (err error) {
	missing := r.refuse("line 1: the file is empty")
	for titles, garbled := 0, false; titles < maxTitleLines; r.lines.skip(1) {
		text, more := r.lines.peek(0)
		if !more {
			break
		}
		if text = trim(text); text == "" {
			continue
		}
		var header Row
		for _, separator := range anySeparator {
			var row Row
			if row.split(r.lines.peek, string(separator)); row.Width() > header.Width() && matching(row.cells, options.Key, false) != nil {
				header, r.separators = row, string(separator)
			}
		}
		if header.Width() == 1 {
			r.separators = anySeparator // the header does not tell
		}
		if header.Width() > 0 {
			r.Header, r.HeaderLine = header.cells, r.lines.number
			r.lines.skip(header.Lines)
			r.Key, err = r.column(options.Key, options.Exact)
			return err
		}
		switch titles++; {
		case isGarbled(text) && !garbled:
			garbled = true
			missing = r.refuse("line %d: no column is headed %q, and this line is not text in %s; %s",
				r.lines.number, options.Key, cmp.Or(options.Encoding, "UTF-8"), encodingAdvice)
		case titles == 1:
			missing = r.refuse("line %d: no column is headed %q here or below; the file begins %.80q. %s",
				r.lines.number, options.Key, text, cmp.Or(options.KeyAdvice, "Add that header"))
		}
	}
	return cmp.Or(r.Err(), missing)
}
