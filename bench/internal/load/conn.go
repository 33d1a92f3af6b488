package load

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// A Request is a POST in the making. Its buffers are reused.
type Request struct {
	Path, Key, Body []byte
}

// Buy makes the request a purchase. The ids must need no escaping.
func (r *Request) Buy(user, item string) {
	r.Path = append(r.Path[:0], "/purchase"...)
	r.Body = append(append(r.Body[:0], `{"user_id":"`...), user...)
	r.Body = append(append(append(r.Body, `","item_id":"`...), item...), `"}`...)
}

// conn speaks just enough HTTP/1.1, because the client shares its processors
// with what it measures.
type conn struct {
	socket  net.Conn
	reader  *bufio.Reader
	headers string
	request Request
	wire    []byte
}

func dial(ctx context.Context, address, token string) (*conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	headers := " HTTP/1.1\r\nHost: " + address + "\r\nAuthorization: Bearer " + token + "\r\nIdempotency-Key: "
	return &conn{socket: socket, reader: bufio.NewReader(socket), headers: headers}, nil
}

// prepare gives the next request a random key, which its shape may replace.
func (c *conn) prepare(shape Shape, n int) {
	c.request.Key = strconv.AppendUint(strconv.AppendUint(c.request.Key[:0], rand.Uint64(), 16), rand.Uint64(), 16)
	shape(n, &c.request)
}

// send returns the answer. Its body is valid until the next call.
func (c *conn) send() (status int, body []byte, err error) {
	r := &c.request
	c.wire = append(append(append(append(c.wire[:0], "POST "...), r.Path...), c.headers...), r.Key...)
	c.wire = strconv.AppendInt(append(c.wire, "\r\nContent-Length: "...), int64(len(r.Body)), 10)
	c.wire = append(append(c.wire, "\r\n\r\n"...), r.Body...)
	if _, err := c.socket.Write(c.wire); err != nil {
		return 0, nil, err
	}
	status, length, err := c.readHead()
	if err != nil {
		return 0, nil, fmt.Errorf("read the answer: %w", err)
	}
	if body, err = c.reader.Peek(length); err == nil {
		_, err = c.reader.Discard(length)
	}
	return status, body, err
}

func (c *conn) readHead() (status, length int, err error) {
	for length = -1; ; {
		line, err := c.reader.ReadSlice('\n')
		if err != nil {
			return 0, 0, err
		}
		if line = bytes.TrimSpace(line); len(line) == 0 {
			break
		}
		if rest, found := bytes.CutPrefix(line, []byte("HTTP/1.1 ")); found {
			code, _, _ := bytes.Cut(rest, []byte(" "))
			status, err = strconv.Atoi(string(code))
		} else if rest, found := bytes.CutPrefix(line, []byte("Content-Length: ")); found {
			length, err = strconv.Atoi(string(rest))
		}
		if err != nil {
			return 0, 0, err
		}
	}
	if length < 0 {
		return 0, 0, errors.New("it has no Content-Length")
	}
	return status, length, nil
}
