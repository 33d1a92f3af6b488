package httpapi

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/purchased/purchased/purchase"
)

var (
	// Words that a spreadsheet turns into a boolean or a date.
	convertible = regexp.MustCompile(`(?i)^(?:true$|false$|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)` +
		`(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?[ ./-]*\d)`)
	// A spreadsheet that expects another separator starts a cell there, quoted or not.
	innerFormula = regexp.MustCompile(`([;\t\r\n] *)([=+\-@"'])`)
)

const otherSeparators = ";\t\r\n"

// textCell keeps users' text from being run as a formula or read as a number or
// a date, by an apostrophe wherever either could begin.
func textCell[S ~string](value S) string {
	text := string(value)
	if _, isUUID := purchase.ParseEntryID(text); isUUID || text == "" {
		return text
	}
	if strings.ContainsAny(text, otherSeparators) {
		text = innerFormula.ReplaceAllString(text, "$1'$2")
	}
	if first, _ := utf8.DecodeRuneInString(text); !unicode.IsLetter(first) || convertible.MatchString(text) {
		return "'" + text
	}
	return text
}

func numberCell[N ~int64](number N) string { return strconv.FormatInt(int64(number), 10) }
