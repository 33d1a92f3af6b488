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
	// Raw, so that a forgotten field is not taken for null, which removes the address.
	var body struct {
		Email jsontext.Value `json:"email"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	var address *notifier.Address
	if json.Unmarshal(body.Email, &address) != nil {
		return problem.Invalidf("the field \"email\" must be an address, or null to remove it")
	}
	if err := notifier.SetContact(c.Request().Context(), a.Pool, user, address); err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, body)
}
