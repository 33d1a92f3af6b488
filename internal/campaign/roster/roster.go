// Package roster reads players' ids from a CSV or TSV file as people save it,
// and refuses, by line, whatever could pay the wrong player or miss one.
package roster

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

const (
	// MaxRecipients bounds a list, and the rows of one file.
	MaxRecipients = 10_000_000
	// MaxBytes bounds a file. Whoever receives it enforces that.
	MaxBytes = 1 << 30

	maxFaults = 10
)

// Layout says which lines were not taken for rows, so that none is passed over in silence.
type Layout struct {
	// HeaderLine is the header's line. Those above it are titles.
	HeaderLine int `json:"header_line"`
	// JoinedLines counts the lines that continue a quoted cell.
	JoinedLines int `json:"joined_lines"`
}

func refuse(format string, args ...any) error {
	return problem.New(problem.InvalidRecipients, format, args...)
}

// Read calls found with each row's id, duplicates included. Column names the
// ids' heading; empty means user_id. After an error, discard all that was found.
func Read(file io.Reader, column string, found func(purchase.UserID) error) (Layout, error) {
	r := reader{file: newLines(file)}
	var err error
	if r.header, r.layout.HeaderLine, err = findHeader(r.file, column); err != nil {
		return Layout{}, err
	}
	for len(r.faults) < maxFaults {
		if _, more := r.file.peek(0); !more {
			break
		}
		switch id := r.next(); {
		case r.count > MaxRecipients:
			return Layout{}, refuse("line %d: the file has more than the limit of %d recipients", r.file.number-1, MaxRecipients)
		case id != "" && len(r.faults) == 0:
			if err := found(id); err != nil {
				return Layout{}, err
			}
		}
	}
	return r.layout, cmp.Or(r.file.err(), r.verdict())
}

type reader struct {
	file   *lines
	header header
	layout Layout
	row    row
	faults []string

	count      int
	afterBlank bool
	// What the ids so far were like, to tell prose from one of them.
	sawSpaces, sawDigitless bool
	// footer is a fault only if no ordinary row follows.
	footer string
}

// next takes one row, and returns its id unless it has none to give.
func (r *reader) next() purchase.UserID {
	r.row.split(r.file.peek, r.header.delimiters)
	defer r.file.skip(r.row.lines)
	if r.row.tooWide {
		r.faults = append(r.faults, r.at(fmt.Sprintf("the row has more than the limit of %d cells", maxRowCells)))
		return ""
	}
	if !r.row.filledFrom(0) {
		r.afterBlank = true
		return ""
	}
	if slices.Equal(r.row.cells, r.header.cells) {
		return "" // files joined end to end
	}
	r.layout.JoinedLines += r.row.lines - 1
	id, fault := readID(r.row.cell(r.header.column))
	if fault = cmp.Or(r.misshapen(), fault); fault != "" {
		r.faults = append(r.faults, r.at(fault))
		return ""
	}
	r.noteFooter(string(id))
	r.count++
	r.sawDigitless = r.sawDigitless || !hasDigit(string(id))
	return id
}

func (r *reader) at(fault string) string { return fmt.Sprintf("line %d: %s", r.file.number, fault) }

// misshapen says why the row's id cell cannot be trusted, if it cannot.
func (r *reader) misshapen() string {
	column, width, cell := r.header.column, len(r.header.cells), r.row.cell(r.header.column)
	switch {
	case r.row.lines > 1 && r.rowsWithin(r.row.lines) > 1:
		return fmt.Sprintf("a quote opens here and closes on line %d, but the lines between look like rows; remove the quote, or the line breaks in that cell",
			r.file.number+r.row.lines-1)
	case r.row.stray == column, r.row.stray >= 0 && r.row.stray < column && len(r.row.cells) != width:
		return "a stray quote leaves it unclear what the id is; remove it"
	case r.row.unclosed && !r.rowFollows():
		return "a quote opens here and never closes, so it is unclear where the row ends; close it or remove it"
	case cell == "":
		return fmt.Sprintf("the row has data but no id in column %d; fill it in, or delete the row if it is a total or a note", column+1)
	case (column > 0 || width == 1) && r.row.filledFrom(width):
		return "the row has more cells than the header, so it is unclear which is the id; put quotes around a cell that holds a delimiter"
	case len(cell) >= len(r.header.name) && hasDigit(cell) == hasDigit(r.header.name) && fold(cell) == r.header.name:
		return "this is a second header, unlike the first; upload each table by itself"
	}
	return ""
}

// rowsWithin counts the lines, of the next so many, that would pass for rows by themselves.
func (r *reader) rowsWithin(lines int) (rows int) {
	var single row
	var firstWidth int
	own := r.row.cell(r.header.column)
	digits := !r.sawDigitless && hasDigit(own)
	for offset := range lines {
		line, _ := r.file.peek(offset)
		single.split(alone(line), r.header.delimiters)
		firstWidth = cmp.Or(firstWidth, len(single.cells))
		id := single.cell(r.header.column)
		likeID := id != "" && !strings.Contains(id, `"`) && (r.sawSpaces || !strings.Contains(id, " ")) && (!digits || hasDigit(id))
		if likeID && (len(single.cells) == len(r.header.cells) || len(single.cells) == firstWidth || pattern(id) == pattern(own)) {
			rows++
		}
	}
	return rows
}

// rowFollows reports whether the next line with text, if any, is as wide as a row.
// If not, it may be the rest of a cell.
func (r *reader) rowFollows() bool {
	for offset, size := r.row.lines, 0; offset < maxRowLines && size <= maxRowBytes; offset++ {
		line, more := r.file.peek(offset)
		if !more {
			break
		}
		size += len(line)
		if trim(line) != "" {
			var next row
			next.split(alone(line), r.header.delimiters)
			return len(next.cells) >= len(r.header.cells)
		}
	}
	return true
}

// noteFooter remembers a row that, at the end of the file, is more likely a total or a note than a player.
func (r *reader) noteFooter(id string) {
	spaced := strings.Contains(id, " ")
	setApart := r.afterBlank || len(r.header.cells) > 1 && !r.row.filledFrom(1)
	r.afterBlank = false
	switch {
	case r.header.column > 0 && isNumber(id) && totals.MatchString(r.row.cells[0]):
		r.footer = r.at("this looks like a totals row; delete it")
	case spaced && !r.sawSpaces && r.count > 0 && (setApart || r.footer != ""):
		r.footer = cmp.Or(r.footer, r.at(fmt.Sprintf("%.60q looks like a note below the list; delete it, or move it up if it is an id", id)))
	default:
		r.footer, r.sawSpaces = "", r.sawSpaces || spaced
	}
}

func (r *reader) verdict() error {
	switch {
	case len(r.faults) == maxFaults:
		r.faults = append(r.faults, "there may be more")
	case r.footer != "":
		r.faults = append(r.faults, r.footer)
	case len(r.faults) == 0 && r.count == 0:
		return refuse("line %d: the list is empty: no row follows this header", r.layout.HeaderLine)
	case len(r.faults) == 0:
		return nil
	}
	return refuse("nothing was added.\n%s", strings.Join(r.faults, "\n"))
}
