// Package storable makes any text fit a text column, so that recording a failure cannot fail.
package storable

import "strings"

const maxBytes = 2000

// Text shortens text, and replaces what PostgreSQL refuses: NUL and broken UTF-8.
func Text(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), maxBytes)], "\x00", "\uFFFD"), "\uFFFD")
}
