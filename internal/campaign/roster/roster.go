// Package roster reads a campaign's recipients from a file. It refuses, by line,
// what could pay the wrong player or miss one. A value that is no player at all
// is left to the campaign, which does not start with unknown ids unless told to.
package roster

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/internal/sheet"
	"github.com/purchased/purchased/purchase"
)

const (
	// MaxRecipients bounds a list, and the rows of one file.
	MaxRecipients = 10_000_000
	// MaxBytes bounds a file. Whoever receives it enforces that.
	MaxBytes = 1 << 30

	defaultColumn = "user_id"
)

// What a spreadsheet makes of an id that it takes for a number. 12e45 is left
// alone: it is a likely hexadecimal id, and no spreadsheet writes it.
var mangled = regexp.MustCompile(`^\d+(?:[.,]\d*(?:[eE][+-]?\d+)?|[eE][+-]\d+|(?:[.,'’\pZ]\d{3})+)$`)

// Format says how a file is written.
type Format struct {
	// Column is the heading of the ids, if it is not a spelling of user_id.
	Column string
	// Encoding names the file's encoding, if it is not UTF-8 and has no byte-order mark.
	Encoding string
}

// Layout says which lines were not taken for rows, so that none is passed over in silence.
type Layout struct {
	// HeaderLine is the header's line. Those above it are titles.
	HeaderLine int `json:"header_line,omitzero"`
	// JoinedLines counts the lines that continue a quoted cell.
	JoinedLines int `json:"joined_lines"`
}

// A Recipient is one row of a file.
type Recipient struct {
	User purchase.UserID `json:"user_id"`
	Line int             `json:"line"`
}

// Read calls found with each row, duplicates included. After an error, discard all that was found.
func Read(file io.Reader, format Format, amounts Amounts, found func(row Recipient, amounts []int64) error) (Layout, error) {
	table, err := sheet.Open(file, sheet.Options{
		Encoding: format.Encoding, Key: cmp.Or(format.Column, defaultColumn), Exact: format.Column != "", Code: problem.InvalidRecipients,
		KeyAdvice: "Add that header, or name the id column with --column (?column= in the API)",
	})
	if err != nil {
		return Layout{}, err
	}
	columns, err := amounts.find(table)
	if err != nil {
		return Layout{}, err
	}
	rows, last, lastLine := 0, "", 0
	fromZero := true // the ids run 0, 1, 2, so each is the number of rows above it
	for row := range table.Rows() {
		if rows++; rows > MaxRecipients {
			table.Fault(row.Line, "the file has more than the limit of %d recipients", MaxRecipients)
			break
		}
		last, lastLine = row.Cell(table.Key), row.Line
		fromZero = fromZero && last == strconv.Itoa(rows-1)
		if user, err := readID(table, row); err != nil {
			table.Fault(row.Line, "%v", err)
		} else if own, err := amounts.read(table, row, columns); err != nil {
			table.Fault(row.Line, "%v", err)
		} else if err := found(Recipient{User: user, Line: row.Line}, own); err != nil {
			return Layout{}, err
		}
	}
	switch {
	case rows == 0:
		table.Fault(table.HeaderLine, "the list is empty: no row follows this header")
	// A count is a small number, so it may well be a real player's id.
	case last == strconv.Itoa(rows-1) && !fromZero:
		table.Fault(lastLine, "%s is the number of rows above it, so this looks like a totals row; delete it, or move it up if it is a player", last)
	}
	return Layout{HeaderLine: table.HeaderLine, JoinedLines: table.JoinedLines}, table.Err()
}

func readID(table *sheet.Reader, row *sheet.Row) (purchase.UserID, error) {
	column, width, cell := table.Key, len(table.Header), row.Cell(table.Key)
	switch {
	case row.Lines > 1 && hidesRows(table, row):
		return "", fmt.Errorf("a quote opens here and closes on line %d, but the lines between look like rows; remove the quote, or the line breaks in that cell", row.Line+row.Lines-1)
	case row.Stray == column, row.Stray >= 0 && row.Stray < column && row.Width() != width:
		return "", errors.New("a stray quote leaves it unclear what the id is; remove it")
	case cell == "":
		return "", fmt.Errorf("the row has data but no id in column %d; fill it in, or delete the row if it is a total or a note", column+1)
	case (column > 0 || width == 1) && row.FilledFrom(width):
		return "", errors.New("the row has more cells than the header, so it is unclear which is the id; put quotes around a cell that holds a separator")
	case classesOf(cell)&other != 0 && mangled.MatchString(cell):
		return "", fmt.Errorf("%.60q looks like an id that a spreadsheet turned into a number; format the column as text and fill it again from its source", cell)
	}
	id, err := sheet.Text(cell)
	if err != nil {
		return "", err
	}
	if err := purchase.CheckID("the id", id); err != nil {
		return "", fmt.Errorf("%w: %.60q", err, id)
	}
	// A copy, or the id would keep its whole line in memory.
	return purchase.UserID(strings.Clone(id)), nil
}

// hidesRows holds if several lines of a row would each pass for a row like it.
// The campaign cannot notice this fault, as the players in between are just missing.
func hidesRows(table *sheet.Reader, row *sheet.Row) bool {
	own, rows := classesOf(row.Cell(table.Key)), 0
	for line := range table.Apart(row) {
		id := line.Cell(table.Key)
		classes := classesOf(id)
		alike := id != "" && !strings.Contains(id, `"`) && classes&(digit|space) == own&(digit|space)
		if alike && (line.Width() >= len(table.Header) || classes == own && own&digit != 0) {
			rows++
		}
	}
	return rows > 1
}
