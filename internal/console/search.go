package console

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

// The longest user id, a space and the longest key, in quotes.
const maxQueryBytes = 128 + 1 + 255 + 2

// A match is one reading of a query that names something.
type match struct {
	User purchase.UserID
	Key  purchase.Key
	// Entry or Refusal is what a purchase id or a key led to. A user has neither.
	Entry   *purchase.Operation
	Refusal *problem.Error
}

// Page is the address of the match's own page, if it has one.
func (m match) Page() string {
	switch {
	case m.Entry != nil && m.Entry.Kind == purchase.KindPurchase:
		return link("/purchase", "id", m.Entry.ID)
	case m.Key == "":
		return link("/user", "id", m.User)
	}
	return ""
}

// search tries every reading of the query: a user's id may look like a
// purchase's, and both ids and keys may hold spaces.
func (c *console) search(r *http.Request) (reply, error) {
	query := strings.TrimSpace(r.Form.Get("q"))
	if err := purchase.CheckText("something to search for", query, maxQueryBytes); err != nil {
		return reply{}, err
	}
	var matches []match
	for _, find := range []func(context.Context, string) ([]match, error){c.findPurchase, c.findUser, c.findKeys} {
		found, err := find(r.Context(), query)
		if err != nil {
			return reply{}, err
		}
		matches = append(matches, found...)
	}
	if len(matches) == 1 && matches[0].Page() != "" {
		return redirect(matches[0].Page()), nil
	}
	return reply{template: "search", Title: "Search", Query: query, Data: matches}, nil
}

func (c *console) findPurchase(ctx context.Context, query string) ([]match, error) {
	id, isID := purchase.ParseEntryID(strings.ToLower(query))
	if !isID {
		return nil, nil
	}
	entry, err := c.Shop.Purchase(ctx, id)
	if _, unknown := errors.AsType[*problem.Error](err); unknown {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return []match{{User: entry.User, Entry: entry}}, nil
}

// findUser goes by the users table, which also has those who were only ever refused or mailed.
func (c *console) findUser(ctx context.Context, query string) ([]match, error) {
	var exists bool
	err := c.Pool.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM users WHERE user_id = $1) OR EXISTS (SELECT FROM mailbox WHERE user_id = $1)`, query).Scan(&exists)
	if !exists {
		return nil, err
	}
	return []match{{User: purchase.UserID(query)}}, nil
}

func (c *console) findKeys(ctx context.Context, query string) (matches []match, err error) {
	for i, character := range query {
		user := purchase.UserID(query[:i])
		if character != ' ' || purchase.CheckID("user", user) != nil {
			continue
		}
		key := strings.TrimSpace(query[i:])
		// As in the header, quotes around a key are no part of it.
		if len(key) > 2 && key[0] == '"' && key[len(key)-1] == '"' {
			key = key[1 : len(key)-1]
		}
		outcome, pinned, err := c.Shop.OutcomeOf(ctx, user, purchase.Key(key))
		if err != nil {
			return nil, err
		}
		if !pinned {
			continue
		}
		matches = append(matches, match{User: user, Key: purchase.Key(key), Entry: outcome.Operation, Refusal: outcome.Refusal})
	}
	return matches, nil
}
