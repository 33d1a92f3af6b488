package harness

import (
	"net/http"
	"net/url"
)

// With returns a client that holds another token.
func (c *Client) With(token string) *Client {
	other := *c
	other.Token = token
	return &other
}

// Hire adds a member of staff, and returns a client with their token.
func (c *Client) Hire(name, role string) *Client {
	c.t.Helper()
	return c.With(c.Put("/staff/"+url.PathEscape(name), Object{"role": role}).Expect(http.StatusOK).Text("token"))
}
