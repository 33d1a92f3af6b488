package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Object is a JSON object to send.
type Object = map[string]any

// A Client calls one instance. Copy it to change a field.
type Client struct {
	t     testing.TB
	URL   string
	Token string
	// Unchecked skips the check against openapi.yaml, for heavy loads.
	Unchecked bool
}

var httpClient = &http.Client{Timeout: Patience, Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

// NewClient returns a client with the operator token.
func NewClient(t testing.TB, url string) *Client {
	return &Client{t: t, URL: url, Token: OperatorToken}
}

// A Call is a request. A Body that is a string, bytes or a reader goes as it is; any other as JSON.
type Call struct {
	Method, Path string
	Key          string
	Body         any
	Header       http.Header
}

// A Response has been read to its end.
type Response struct {
	t      testing.TB
	Status int
	Header http.Header
	Body   string
}

// Try makes a call that may get no answer. It is safe on any goroutine.
func (c *Client) Try(ctx context.Context, call Call) (Response, error) {
	request, err := http.NewRequestWithContext(ctx, call.Method, c.URL+call.Path, c.bodyOf(call.Body))
	if err != nil {
		return Response{}, err
	}
	if call.Header != nil {
		request.Header = call.Header.Clone()
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if call.Key != "" {
		request.Header.Set("Idempotency-Key", call.Key)
	}
	answer, err := httpClient.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer func() { _ = answer.Body.Close() }()
	body, err := io.ReadAll(answer.Body)
	response := Response{t: c.t, Status: answer.StatusCode, Header: answer.Header, Body: string(body)}
	if err == nil && !c.Unchecked {
		assert.NoError(c.t, conforms(ctx, request, response), "%s %s answered %d %.500s", call.Method, call.Path, response.Status, body)
	}
	return response, err
}

func (c *Client) bodyOf(body any) io.Reader {
	switch body := body.(type) {
	case nil:
		return nil
	case io.Reader:
		return body
	case string:
		return strings.NewReader(body)
	case []byte:
		return bytes.NewReader(body)
	}
	encoded, err := json.Marshal(body)
	assert.NoError(c.t, err)
	return bytes.NewReader(encoded)
}

// Do makes a call that must get an answer. It is safe on any goroutine.
func (c *Client) Do(call Call) Response {
	c.t.Helper()
	response, err := c.Try(context.Background(), call)
	assert.NoError(c.t, err)
	response.t = c.t
	return response
}

// Get makes a GET.
func (c *Client) Get(path string) Response {
	c.t.Helper()
	return c.Do(Call{Method: http.MethodGet, Path: path})
}

// Put makes a PUT.
func (c *Client) Put(path string, body any) Response {
	c.t.Helper()
	return c.Do(Call{Method: http.MethodPut, Path: path, Body: body})
}

// Post makes a POST, with an Idempotency-Key unless key is empty.
func (c *Client) Post(path, key string, body any) Response {
	c.t.Helper()
	return c.Do(Call{Method: http.MethodPost, Path: path, Key: key, Body: body})
}

// Expect ends the test unless the response has this status.
func (r Response) Expect(status int) Response {
	r.t.Helper()
	require.Equal(r.t, status, r.Status, r.Body)
	return r
}

// ExpectProblem ends the test unless the response is this error.
func (r Response) ExpectProblem(status int, code string) Response {
	r.t.Helper()
	require.Equal(r.t, code, r.Expect(status).Text("code"), r.Body)
	return r
}

// Replayed reports whether the response is that of an earlier request.
func (r Response) Replayed() bool { return r.Header.Get("Idempotent-Replayed") == "true" }

// Decode reads the body into value.
func (r Response) Decode(value any) {
	r.t.Helper()
	assert.NoError(r.t, json.Unmarshal([]byte(r.Body), value), r.Body)
}

// Text is a field of the body: a string's content, or any other value's JSON. It is empty if absent.
func (r Response) Text(field string) string {
	r.t.Helper()
	var fields map[string]json.RawMessage
	r.Decode(&fields)
	text := string(fields[field])
	if strings.HasPrefix(text, `"`) {
		assert.NoError(r.t, json.Unmarshal(fields[field], &text))
	}
	return text
}
