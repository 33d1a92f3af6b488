package httpapi

import (
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/notifier"
)

func (a *api) contactRoutes() {
	a.route(http.MethodPut, "/users/:user_id/contact", access.Service, a.putContact)
}

func (a *api) putContact(c echo.Context) error {
	user, err := userID(c)
	if err != nil {
		return err
	}
	// Raw, so that a field that is left out is not taken for null, which removes it.
	var body struct {
		Email  jsontext.Value `json:"email"`
		Locale jsontext.Value `json:"locale"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	change := notifier.ContactChange{SetEmail: body.Email != nil, SetLocale: body.Locale != nil}
	switch {
	case !change.SetEmail && !change.SetLocale:
		return problem.Invalidf("give \"email\", \"locale\" or both; null removes one")
	case change.SetEmail && json.Unmarshal(body.Email, &change.Email) != nil:
		return problem.Invalidf("the field \"email\" must be an address, or null to remove it")
	case change.SetLocale && json.Unmarshal(body.Locale, &change.Locale) != nil:
		return problem.Invalidf("the field \"locale\" must be a language tag, or null to remove it")
	}
	contact, err := notifier.SetContact(c.Request().Context(), a.Pool, user, change)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, contact)
}
