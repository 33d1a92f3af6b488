// Package sheet reads tables as people save them from a spreadsheet, as CSV or
// TSV, and writes cells that a spreadsheet neither runs nor converts.
package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/purchased/purchased/internal/problem"
)

const (
	maxFaults = 10

	encodingAdvice = "save the file as CSV UTF-8, or name its encoding with --encoding (?encoding= in the API), such as euc-kr, shift_jis or windows-1252"
)

// Options say how to read a file.
type Options struct {
	// Encoding is a name from the WHATWG Encoding Standard; empty means UTF-8.
	// A byte-order mark overrides it.
	Encoding string
	// Key is a heading that the table must have. Lines above it are titles.
	Key string
	// Exact says that the user spelled Key, so that a heading spelled the same
	// wins over others like it. Otherwise two like it are refused.
	Exact bool
	// KeyAdvice tells the user what to do if no column has that heading.
	KeyAdvice string
	// Code is the code of every refusal.
	Code problem.Code
}

// A Reader streams the rows below a file's header.
type Reader struct {
	// Header has the headings, and HeaderLine their line.
	Header     []string
	HeaderLine int
	// Key is the column that [Options.Key] heads.
	Key int
	// JoinedLines counts the lines so far that continued a quoted cell.
	JoinedLines int

	code       problem.Code
	lines      *lines
	separators string
	faults     []string
}

// Open reads a file up to the end of its header.
func Open(file io.Reader, options Options) (*Reader, error) {
	r := &Reader{code: options.Code}
	encoding, err := htmlindex.Get(cmp.Or(options.Encoding, "utf-8"))
	if err != nil {
		return nil, r.refuse("the encoding %.40q is unknown; use a name such as utf-8, euc-kr (which covers CP949), shift_jis, gbk or windows-1252", options.Encoding)
	}
	raw := bufio.NewReader(file)
	switch start, err := raw.Peek(4); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case bytes.Equal(start, []byte("PK\x03\x04")), bytes.Equal(start, []byte("\xD0\xCF\x11\xE0")):
		return nil, r.refuse("line 1: this is a workbook (.xlsx, .xls, .ods) or an archive, not text; open it and save the sheet as CSV UTF-8")
	}
	r.lines = newLines(transform.NewReader(raw, unicode.BOMOverride(encoding.NewDecoder())))
	return r, r.findHeader(options)
}

// Rows yields each row that holds something, until the file ends or has too
// many faults. The row is valid until the next. Check [Reader.Err] afterwards.
func (r *Reader) Rows() iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		strayLine := 0 // of the row before, if it had a stray quote
		for row := new(Row); len(r.faults) < maxFaults; r.lines.skip(row.Lines) {
			if _, more := r.lines.peek(0); !more {
				return
			}
			row.split(r.lines.peek, r.separators)
			row.Line = r.lines.number
			switch {
			case row.tooWide:
				r.Fault(row.Line, "the row has more than the limit of %d cells", maxRowCells)
			case !row.FilledFrom(0), slices.Equal(row.cells, r.Header): // files joined end to end repeat the header
			case strayLine > 0 && row.Width() < len(r.Header):
				r.Fault(strayLine, "a quote opens here and never closes, so it is unclear where the row ends; close it or remove it")
				strayLine = 0
			default:
				if strayLine = 0; row.Stray >= 0 {
					strayLine = row.Line
				}
				r.JoinedLines += row.Lines - 1
				if !yield(row) {
					return
				}
			}
		}
	}
}

// Apart yields each line of the current row as if it were a row by itself. It
// lets a caller tell a cell of several lines from a quote that hides rows.
func (r *Reader) Apart(row *Row) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		var single Row
		for offset := range row.Lines {
			line, _ := r.lines.peek(offset)
			single.split(func(offset int) (string, bool) { return line, offset == 0 }, r.separators)
			if !yield(&single) {
				return
			}
		}
	}
}

// Fault notes what is wrong with a line. Reading goes on, so that one refusal names several.
func (r *Reader) Fault(line int, format string, args ...any) {
	if len(r.faults) < maxFaults {
		r.faults = append(r.faults, fmt.Sprintf("line %d: ", line)+fmt.Sprintf(format, args...))
	}
}

// Err returns why the file could not be read, or its faults, or nil.
func (r *Reader) Err() error {
	switch err := r.lines.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return r.refuse("line %d is longer than the limit of %d bytes", r.lines.number+len(r.lines.ahead), maxRowBytes)
	case err != nil || len(r.faults) == 0:
		return err
	case len(r.faults) == maxFaults:
		return r.refuse("nothing was changed.\n%s\nthere may be more", strings.Join(r.faults, "\n"))
	default:
		return r.refuse("nothing was changed.\n%s", strings.Join(r.faults, "\n"))
	}
}

func (r *Reader) refuse(format string, args ...any) error {
	return problem.New(r.code, format, args...)
}
