package harness

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// An Exchange is a recorded request and its answer.
type Exchange struct {
	Method string          `json:"method"`
	Path   string          `json:"path"`
	Key    string          `json:"key,omitempty"`
	Body   json.RawMessage `json:"body,omitempty"`
	Status int             `json:"status"`
	Answer json.RawMessage `json:"answer"`
}

// Call is the request.
func (e Exchange) Call() Call {
	return Call{Method: e.Method, Path: e.Path, Key: e.Key, Body: []byte(e.Body)}
}

// JSON is the body. A CSV file becomes an array with an object for each row.
func (r Response) JSON() json.RawMessage {
	r.t.Helper()
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "text/csv") {
		return json.RawMessage(r.Body)
	}
	table, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(r.Body, "\ufeff"))).ReadAll()
	require.NoError(r.t, err)
	rows := make([]Object, len(table)-1)
	for i := range rows {
		rows[i] = Object{}
		for column, name := range table[0] {
			rows[i][name] = table[i+1][column]
		}
	}
	encoded, err := json.Marshal(rows)
	require.NoError(r.t, err)
	return encoded
}

// Repeat makes a recorded request, and fails the test unless the answer keeps the recorded one.
func (c *Client) Repeat(recorded Exchange) Response {
	c.t.Helper()
	response, what := c.Do(recorded.Call()), recorded.Method+" "+recorded.Path+" "+recorded.Key
	if assert.Equal(c.t, recorded.Status, response.Status, "%s: %s", what, response.Body) {
		AssertKeeps(c.t, recorded.Answer, response.JSON(), what)
	}
	return response
}

// AssertKeeps checks that every field of old is in present with the same value.
// Objects may gain fields; arrays keep their length and order.
func AssertKeeps(t testing.TB, old, present json.RawMessage, what string) {
	t.Helper()
	want := decodeExactly(t, old)
	assert.Equal(t, want, withoutNewFields(decodeExactly(t, present), want), what)
}

func decodeExactly(t testing.TB, text json.RawMessage) (value any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value), "%s", text)
	return value
}

// These objects are keyed by currency or item, so a new key is new goods, not a new field.
var goodsFields = []string{"balances", "currencies", "items"}

func withoutNewFields(present, old any) any {
	switch present := present.(type) {
	case Object:
		old, _ := old.(Object)
		for name, value := range present {
			if oldValue, had := old[name]; !had {
				delete(present, name)
			} else if !slices.Contains(goodsFields, name) {
				withoutNewFields(value, oldValue)
			}
		}
	case []any:
		old, _ := old.([]any)
		for i := range min(len(present), len(old)) {
			withoutNewFields(present[i], old[i])
		}
	}
	return present
}

// MailNames names each mail of a user by its campaign or, if it has none, its id. It is sorted.
func (c *Client) MailNames(user string) []string {
	c.t.Helper()
	names := []string{}
	for _, mail := range c.Mail(user) {
		names = append(names, cmp.Or(mail.CampaignID, mail.ID))
	}
	slices.Sort(names)
	return names
}

// FinishRelease redrives a fixture's dead letters, and waits until holdings,
// mailboxes and counters are what the released build made of the same work. It
// must come before any new sale.
func (c *Client) FinishRelease(recording Recording) {
	c.t.Helper()
	c.Post("/outbox/dead/all/redrive", "", Object{}).Expect(http.StatusOK)
	for _, read := range recording.Finished {
		want := decodeExactly(c.t, read.Answer)
		c.awaitEqual(read.Path, want, func() any { return withoutNewFields(decodeExactly(c.t, c.Do(read.Call()).JSON()), want) })
	}
	for user, names := range recording.Mail {
		c.awaitEqual("the mail of "+user, names, func() any { return c.MailNames(user) })
	}
}

func (c *Client) awaitEqual(what string, want any, read func() any) {
	c.t.Helper()
	var last any
	defer func() { assert.Equal(c.t, want, last, what) }() // shows the difference after a timeout
	Await(c.t, what+" is as recorded", func() bool {
		last = read()
		return reflect.DeepEqual(want, last)
	})
}
