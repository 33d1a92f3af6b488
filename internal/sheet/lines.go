package sheet

import (
	"bufio"
	"bytes"
	"io"
)

// maxRowBytes bounds a line, and a row that spans several.
const maxRowBytes = 1 << 20

// lines reads a file's lines, with their ends, and can look ahead.
type lines struct {
	scanner *bufio.Scanner
	ahead   []string
	number  int // of the line that peek(0) returns
	ended   bool
}

func newLines(file io.Reader) *lines {
	scanner := bufio.NewScanner(file)
	scanner.Buffer(make([]byte, 64<<10), maxRowBytes)
	scanner.Split(new(splitter).split)
	return &lines{scanner: scanner, number: 1}
}

// A splitter ends a line at LF, CRLF or a lone CR. A long line comes in many
// reads, so it remembers how much of it has been searched.
type splitter struct{ searched int }

func (s *splitter) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data[s.searched:], "\r\n")
	if end >= 0 {
		end += s.searched
	}
	s.searched = 0
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0, data[end] == '\r' && end+1 == len(data) && !atEOF:
		s.searched = max(0, len(data)-1)
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end+2], nil
	default:
		return end + 1, data[:end+1], nil
	}
}

// peek returns the line that is offset past the current one, if there is one.
func (l *lines) peek(offset int) (string, bool) {
	for len(l.ahead) <= offset && !l.ended {
		if l.ended = !l.scanner.Scan(); !l.ended {
			l.ahead = append(l.ahead, l.scanner.Text())
		}
	}
	if offset >= len(l.ahead) {
		return "", false
	}
	return l.ahead[offset], true
}

func (l *lines) skip(count int) { l.number, l.ahead = l.number+count, l.ahead[count:] }
