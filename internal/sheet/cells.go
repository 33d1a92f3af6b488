package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/text/width"
)

var (
	// Words that a spreadsheet turns into a boolean or a date.
	convertible = regexp.MustCompile(`(?i)^(?:true$|false$|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)` +
		`(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?[ ./-]*\d)`)
	// A spreadsheet that expects another separator starts a cell there, quoted or not.
	innerFormula = regexp.MustCompile(`([;\t\r\n] *)([=+\-@"'])`)
	innerEscape  = regexp.MustCompile(`([;\t\r\n] *)'`)
	// A whole number as a spreadsheet may show it. One point or comma before
	// three digits is left out: 1.000 is a thousand in Germany and one in Korea.
	formattedWhole = regexp.MustCompile(`^(-?\d+|-?[1-9]\d{0,2}(?:(?:['’\pZ]\d{3})+|(?:,\d{3}){2,}|(?:\.\d{3}){2,}))(?:[.,]00?)?$` +
		`|^(-?[1-9]\d{0,2}(?:,\d{3})+)\.00?$|^(-?[1-9]\d{0,2}(?:\.\d{3})+),00?$`)
)

// Escape keeps users' text from being run as a formula or read as a number or
// a date, by an apostrophe wherever either could begin. [Text] undoes it.
func Escape[S ~string](value S) string {
	text := string(value)
	if text == "" || len(text) == 36 && uuid.Validate(text) == nil && text == strings.ToLower(text) {
		return text
	}
	if strings.ContainsAny(text, ";\t\r\n") {
		text = innerFormula.ReplaceAllString(text, "$1'$2")
	}
	if first, _ := utf8.DecodeRuneInString(text); !unicode.IsLetter(first) || convertible.MatchString(text) || trim(text) != text {
		return "'" + text
	}
	return text
}

// Text returns the text in a cell. It removes apostrophes only if [Escape] would
// have put exactly those, and also reads ="007", the other way to mark text.
func Text(cell string) (string, error) {
	if isGarbled(cell) {
		return "", fmt.Errorf("%.60q is not valid text; %s", strings.ToValidUTF8(cell, "\uFFFD"), encodingAdvice)
	}
	if len(cell) > 2 && strings.HasPrefix(cell, `="`) && strings.HasSuffix(cell, `"`) {
		return cell[2 : len(cell)-1], nil
	}
	if strings.Contains(cell, "'") {
		if text := innerEscape.ReplaceAllString(strings.TrimPrefix(cell, "'"), "$1"); Escape(text) == cell {
			return text, nil
		}
	}
	return cell, nil
}

// isGarbled holds for text that was decoded with the wrong encoding.
func isGarbled(text string) bool { return strings.ContainsAny(text, "\uFFFD\x00") }

// Number writes a whole number, bare.
func Number[N ~int64](number N) string { return strconv.FormatInt(int64(number), 10) }

// Whole returns the whole number in a cell. It refuses a form that could mean two numbers.
func Whole(cell string) (int64, error) {
	if number, err := strconv.ParseInt(cell, 10, 64); err == nil {
		return number, nil
	}
	var digits string
	if parts := formattedWhole.FindStringSubmatch(width.Fold.String(cell)); parts != nil {
		digits = strings.Map(func(c rune) rune {
			if c == '-' || unicode.IsDigit(c) {
				return c
			}
			return -1
		}, strings.Join(parts[1:], ""))
	}
	switch number, err := strconv.ParseInt(digits, 10, 64); {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%.60q is too large", cell)
	case err != nil:
		return 0, fmt.Errorf("%.60q is not plainly a whole number; write only digits, with no separator, decimals, exponent or unit", cell)
	default:
		return number, nil
	}
}
