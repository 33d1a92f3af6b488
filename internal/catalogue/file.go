// Package catalogue reads and writes the catalogue as a spreadsheet.
package catalogue

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/internal/sheet"
	"github.com/purchased/purchased/purchase"
)

// A file is applied in one transaction, from memory.
const (
	MaxBytes = 32 << 20
	MaxItems = 100_000
)

// Options say how to read a file.
type Options struct {
	Encoding string
	// Zone is that of times that name none. If it is nil, they are refused.
	Zone *time.Location
}

// A File is the edits of a spreadsheet. Items and columns that it leaves out stay
// as they are; an empty cell is the field's default.
type File struct {
	Edits []purchase.Edit
	lines []int
}

// Read reads a whole file, or refuses it with the lines and columns at fault.
func Read(text io.Reader, options Options) (*File, error) {
	table, err := sheet.Open(text, sheet.Options{Encoding: options.Encoding, Key: "item_id", Code: problem.InvalidCatalogue})
	if err != nil {
		return nil, err
	}
	places, omitted, err := findColumns(table)
	if err != nil {
		return nil, err
	}
	file, lineOf := &File{}, map[purchase.ItemID]int{}
	for row := range table.Rows() {
		if len(file.Edits) == MaxItems {
			return nil, problem.New(problem.InvalidCatalogue, "line %d: the limit is %d items in one file; apply it in parts", row.Line, MaxItems)
		}
		edit := readRow(table, row, places, options.Zone)
		if first, repeated := lineOf[edit.Item]; repeated {
			table.Fault(row.Line, "column item_id: %q is on line %d too", edit.Item, first)
		}
		edit.Omitted, edit.KeepOmitted, lineOf[edit.Item] = omitted, true, row.Line
		file.Edits, file.lines = append(file.Edits, edit), append(file.lines, row.Line)
	}
	return file, table.Err()
}

// findColumns returns the place of each of columns, or -1, and the fields that have none.
func findColumns(table *sheet.Reader) (places []int, omitted []purchase.Field, err error) {
	places = make([]int, len(columns))
	for i, column := range columns {
		if places[i], err = table.Column(column.heading); err != nil {
			return nil, nil, err
		}
		if field := purchase.Field(column.heading); places[i] < 0 && slices.Contains(purchase.Fields(), field) {
			omitted = append(omitted, field)
		}
	}
	for place, heading := range table.Header {
		// A misspelt heading would otherwise leave its field unchanged, and nobody told.
		if heading != "" && !slices.Contains(places, place) && !strings.HasPrefix(heading, "#") {
			table.Fault(table.HeaderLine, "column %d: the heading %.60q is none of %s; begin it with # to have the column ignored",
				place+1, heading, strings.Join(Header(), ", "))
		}
	}
	return places, omitted, table.Err()
}

func readRow(table *sheet.Reader, row *sheet.Row, places []int, zone *time.Location) purchase.Edit {
	for place := range row.Width() {
		if row.Cell(place) != "" && (place >= len(table.Header) || table.Header[place] == "") {
			table.Fault(row.Line, "column %d has no heading; a cell that holds the separator needs double quotes around it", place+1)
			return purchase.Edit{Item: purchase.ItemID(row.Cell(table.Key))}
		}
	}
	if row.Stray >= 0 {
		table.Fault(row.Line, "column %d opens a double quote and does not close it", row.Stray+1)
	}
	into := cellReader{zone: zone}
	for i, column := range columns {
		// An empty cell resets its field, so a line that was cut off must not pass for one that has them.
		if places[i] >= row.Width() && column.read != nil {
			table.Fault(row.Line, "column %s: the line ends before it; give each column a cell, an empty one for the default", column.heading)
			return purchase.Edit{Item: purchase.ItemID(row.Cell(table.Key))}
		}
		if cell := row.Cell(places[i]); cell != "" && column.read != nil {
			if err := column.read(&into, cell); err != nil {
				table.Fault(row.Line, "column %s: %v", column.heading, err)
			}
		}
	}
	return into.Edit
}

// Locate adds the line to the refusal of one of the file's edits. Its detail names the column.
func (f *File) Locate(err error) error {
	failed, isEdit := errors.AsType[*purchase.EditError](err)
	refusal, isRefusal := errors.AsType[*problem.Error](err)
	if !isEdit || !isRefusal {
		return err
	}
	located := *refusal
	if kind := refusal.Code.Kind(); kind == problem.Invalid || kind == problem.Missing {
		located.Code = problem.InvalidCatalogue
	}
	located.Detail = fmt.Sprintf("nothing was changed.\nline %d: %s", f.lines[failed.Index], refusal.Detail)
	return &located
}

// A Report is the difference that a file makes.
type Report struct {
	DryRun    bool         `json:"dry_run"`
	Added     int          `json:"added"`
	Changed   int          `json:"changed"`
	Unchanged int          `json:"unchanged"`
	Changes   []ItemChange `json:"changes"`
}

// An ItemChange is the difference that one line makes.
type ItemChange struct {
	Item   purchase.ItemID       `json:"item_id"`
	Line   int                   `json:"line"`
	Added  bool                  `json:"added"`
	Fields []purchase.Difference `json:"fields"`
}

// Report describes the changes of the file's edits, which come in the same order.
func (f *File) Report(changes []purchase.Change, dryRun bool) Report {
	report, edit := Report{DryRun: dryRun, Unchanged: len(f.Edits) - len(changes)}, 0
	for _, change := range changes {
		for f.Edits[edit].Item != change.Item {
			edit++
		}
		report.Changes = append(report.Changes, ItemChange{change.Item, f.lines[edit], change.Before == nil, change.Differences()})
		if change.Before == nil {
			report.Added++
		} else {
			report.Changed++
		}
	}
	return report
}
