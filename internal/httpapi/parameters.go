package httpapi

import (
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

// pathID returns a path parameter that is an id.
func pathID[ID ~string](c echo.Context, name string) (ID, error) {
	text := c.Param(name)
	// Echo routes on the raw path only if there is one, and then leaves it encoded.
	if c.Request().URL.RawPath != "" {
		text, _ = url.PathUnescape(text) // net/http has refused a malformed path
	}
	return ID(text), purchase.CheckID(name, text)
}

// hasRawSlash reports whether a path parameter spans segments. Echo lets the last
// one do so, which would make /items/potion/ name an item "potion/". A slash that
// is part of an id is still %2F here.
func hasRawSlash(c echo.Context) bool {
	return slices.ContainsFunc(c.ParamValues(), func(value string) bool { return strings.Contains(value, "/") })
}

func userID(c echo.Context) (purchase.UserID, error) { return pathID[purchase.UserID](c, "user_id") }

func campaignID(c echo.Context) (purchase.CampaignID, error) {
	return pathID[purchase.CampaignID](c, "campaign_id")
}

// purchaseID is zero for what cannot be an id, and no purchase has that one.
func purchaseID(c echo.Context) purchase.EntryID {
	id, _ := purchase.ParseEntryID(c.Param("purchase_id"))
	return id
}

// query returns the parameters, and refuses any that is unknown or repeated: a
// misspelt filter would otherwise give a wrong answer that looks right.
func query(c echo.Context, known ...string) (url.Values, error) {
	values, err := url.ParseQuery(c.Request().URL.RawQuery)
	if err != nil {
		return nil, problem.Invalidf("the query is malformed: %v", err)
	}
	for name, given := range values {
		if !slices.Contains(known, name) {
			return nil, problem.Invalidf("the parameter %.50q is unknown; this route takes %s", name, strings.Join(known, ", "))
		}
		if len(given) > 1 {
			return nil, problem.Invalidf("the parameter %q is repeated", name)
		}
	}
	return values, nil
}
