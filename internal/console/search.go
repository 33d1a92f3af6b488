package console

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/purchased/purchased/internal/httpapi"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

// The longest user id and the longest key, with every character of it escaped.
const maxQueryBytes = 128 + 2*255 + 8

func checkSearch(field, text string) error { return purchase.CheckText(field, text, maxQueryBytes) }

// searchPage has what was found, and all that was looked for in vain.
type searchPage struct {
	Matches []match
	Users   []purchase.UserID
	// Ids that no operation has, and keys that a known user has not used.
	UnknownIDs []purchase.EntryID
	UnusedKeys []userKey
}

type userKey struct {
	User purchase.UserID
	Key  purchase.Key
}

// A match is an operation or a refusal. It has no key if it was found by its id.
type match struct {
	userKey
	Operation *operation
	Refusal   *problem.Error
}

// search tries every reading of the query: a user's id may look like a
// purchase's, and both ids and keys may hold separators.
func (c *console) search(v *visit) (reply, error) {
	query := v.field("q")
	if err := checkSearch("something to search for", query); err != nil {
		return show("search", "Search", nil).refused(err), nil
	}
	var page searchPage
	for _, find := range []func(*visit, string, *searchPage) error{c.findOperations, c.findUsersAndKeys} {
		if err := find(v, query, &page); err != nil {
			return reply{}, err
		}
	}
	if only := page.only(query); only != "" {
		return redirect(only), nil
	}
	return show("search", "Search", page), nil
}

// only is the one page that answers the query, if there is one.
func (p searchPage) only(query string) string {
	if len(p.Matches) == 0 && slices.Equal(p.Users, []purchase.UserID{purchase.UserID(query)}) {
		return link("/user", "id", query)
	}
	if len(p.Matches) != 1 || p.Matches[0].Operation == nil || !p.Matches[0].Operation.IsTrade() {
		return ""
	}
	// A purchase of somebody other than the user who was named must not pass for theirs.
	if slices.ContainsFunc(p.Users, func(user purchase.UserID) bool { return user != p.Matches[0].User }) {
		return ""
	}
	return link("/purchase", "id", p.Matches[0].Operation.PurchaseID())
}

// Tickets and spreadsheets put these between a user and a key.
func isSeparator(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == ';' }

func (c *console) findOperations(v *visit, query string, page *searchPage) error {
	for word := range strings.FieldsFuncSeq(strings.ToLower(query), isSeparator) {
		id, isID := purchase.ParseEntryID(strings.Trim(word, `"'`))
		if !isID {
			continue
		}
		switch found, err := c.Shop.Operation(v.Context(), id); {
		case err != nil:
			return err
		case found == nil:
			page.UnknownIDs = append(page.UnknownIDs, id)
		default:
			page.Matches = append(page.Matches, match{userKey: userKey{User: found.User}, Operation: new(v.operation(found))})
		}
	}
	return nil
}

func (c *console) findUsersAndKeys(v *visit, query string, page *searchPage) error {
	for i, character := range query + " " {
		user := purchase.UserID(query[:i])
		if !isSeparator(character) || purchase.CheckID("user", user) != nil {
			continue
		}
		switch exists, err := c.userExists(v.Context(), user); {
		case err != nil:
			return err
		case !exists:
			continue
		}
		page.Users = append(page.Users, user)
		rest := query[min(i+utf8.RuneLen(character), len(query)):]
		if err := c.findKeys(v, user, keysIn(rest), page); err != nil {
			return err
		}
	}
	return nil
}

// keysIn reads text as a key that is bare, quoted as in the header, or escaped as in a log.
func keysIn(text string) (keys []purchase.Key) {
	for _, bare := range []string{strings.TrimFunc(text, isSeparator), strings.TrimSpace(text)} {
		for _, key := range []purchase.Key{httpapi.UnquoteKey(bare), purchase.Key(bare), httpapi.UnquoteKey(`"` + bare + `"`)} {
			if key != "" && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func (c *console) findKeys(v *visit, user purchase.UserID, keys []purchase.Key, page *searchPage) error {
	for _, key := range keys {
		switch outcome, stored, err := c.Shop.OutcomeOf(v.Context(), user, key); {
		case err != nil:
			return err
		case !stored:
			page.UnusedKeys = append(page.UnusedKeys, userKey{user, key})
		case outcome.Operation != nil:
			page.Matches = append(page.Matches, match{userKey: userKey{user, key}, Operation: new(v.operation(outcome.Operation))})
		default:
			page.Matches = append(page.Matches, match{userKey: userKey{user, key}, Refusal: outcome.Refusal})
		}
	}
	return nil
}
