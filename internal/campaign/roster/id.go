package roster

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/purchased/purchased/purchase"
)

var (
	// What a spreadsheet makes of an id that it takes for a number or a date.
	// 12e45 is left alone: it is a likely hexadecimal id, and no spreadsheet writes it.
	mangled = regexp.MustCompile(`^(?:[+-]?\d+(?:[.,]\d*(?:[eE][+-]?\d+)?|[eE][+-]\d+)` +
		`|[+-]?\d{1,3}(?:[.,'’\pZ]\d{2,3})*[.,'’\pZ]\d{3}(?:[.,]\d+)?` +
		`|\d{1,2}/\d{1,2}/\d{2,4}|\d{1,2}-(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:-\d+)?|'\d+)$`)
	// What a formula or an export leaves where it has no value.
	placeholder = regexp.MustCompile(`^(?:#(?:N/[AD]|NV|[\p{Lu}¡¿/0]+[!?]|#+)|Err:\d+|NULL|NaN|N/A|n/a|\\N)$`)
	punctuation = regexp.MustCompile(`^[[:punct:]]+$`)
	totals      = regexp.MustCompile(`(?i)^(?:(?:(?:grand |sub-?)?totals?|sum|summe|gesamt)(?:[ :(].*)?|count ?:.*|\(?\d+ (?:rows?|records?|players?|users?)\b.*)$`)
)

// readID returns the id in a cell, or says what is wrong with it.
func readID(cell string) (id purchase.UserID, fault string) {
	// ="007" is how a CSV file tells a spreadsheet that a cell is text.
	if len(cell) > 2 && strings.HasPrefix(cell, `="`) && strings.HasSuffix(cell, `"`) {
		cell = cell[2 : len(cell)-1]
	} else if fault := suspect(cell); fault != "" {
		return "", fmt.Sprintf("%.60q %s", cell, fault)
	}
	if err := purchase.CheckID("the id", cell); err != nil {
		return "", fmt.Sprintf("%v: %.60q", err, cell)
	}
	// A copy, or the id would keep its whole line in memory.
	return purchase.UserID(strings.Clone(cell)), ""
}

func suspect(cell string) string {
	switch {
	case strings.ContainsRune(cell, utf8.RuneError):
		return "is not valid text; save the file as UTF-8"
	case hasDigit(cell) && isAlphanumeric(cell):
		return "" // most ids, spared the patterns
	case mangled.MatchString(cell):
		return "looks like an id that a spreadsheet turned into a number or a date; format the column as text and fill it again from its source"
	case placeholder.MatchString(cell):
		return "stands for a missing value; fill in the id or delete the row"
	case punctuation.MatchString(cell):
		return "is only punctuation; delete the row"
	case totals.MatchString(cell):
		return "looks like a totals row; delete it"
	}
	return ""
}

func isDigit(c rune) bool { return '0' <= c && c <= '9' }

func hasDigit(text string) bool { return strings.ContainsFunc(text, isDigit) }

// pattern is what ids of one series share: u17 and u204 have the same.
func pattern(id string) string { return strings.Join(strings.FieldsFunc(id, isDigit), "0") }

func isNumber(text string) bool { return strings.TrimFunc(text, isDigit) == "" }

// isAlphanumeric also lets in the joiners of ids such as user-17, unless a digit comes first.
func isAlphanumeric(text string) bool {
	joiners := !isDigit(rune(text[0]))
	return !strings.ContainsFunc(text, func(c rune) bool {
		return !isDigit(c) && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (!joiners || c != '-' && c != '_')
	}) && text[0] != '-'
}
