package httpapi

import (
	"cmp"
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/purchase"
)

type mailAPI struct {
	mailbox   *notifier.Mailbox
	campaigns *campaign.Store
}

func (a *api) mailRoutes(campaigns *campaign.Store) {
	const all, one = "/users/:user_id/mail", "/users/:user_id/mail/:mail_id"
	h := mailAPI{mailbox: campaigns.Mailbox(), campaigns: campaigns}
	a.route(http.MethodGet, all, access.Service, h.list)
	a.route(http.MethodGet, all+"/summary", access.Service, h.summary)
	a.route(http.MethodPost, all+"/claim", access.Service, h.claimAll)
	a.route(http.MethodPost, one+"/read", access.Service, onMail(h.mailbox.MarkRead))
	a.route(http.MethodPost, one+"/claim", access.Service, onMail(campaigns.Claim))
	a.route(http.MethodDelete, one, access.Service, h.delete)
}

func (h mailAPI) list(c echo.Context) error {
	return userPage(func(ctx context.Context, user purchase.UserID, before notifier.MailID, limit int) ([]notifier.Mail, error) {
		return h.mailbox.List(ctx, user, notifier.Filter(c.QueryParam("state")), before, limit)
	}, func(mail notifier.Mail) notifier.MailID { return mail.ID }, "state")(c)
}

func (h mailAPI) summary(c echo.Context) error {
	user, err := userID(c)
	if err != nil {
		return err
	}
	summary, err := h.mailbox.Summary(c.Request().Context(), user)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, summary)
}

func (h mailAPI) claimAll(c echo.Context) error {
	user, userErr := userID(c)
	key, err := idempotencyKey(c.Request().Header)
	if err := cmp.Or(userErr, err, readJSON(c, &struct{}{})); err != nil {
		return err
	}
	claims, err := h.campaigns.ClaimAll(c.Request().Context(), user, key)
	if err != nil {
		return err
	}
	if claims.Replayed {
		c.Response().Header().Set("Idempotent-Replayed", "true")
	}
	return writeJSON(c, http.StatusOK, claims)
}

// addressedMail reads a request about one mail. What cannot be an id is the zero id, which no mail has.
func addressedMail(c echo.Context) (purchase.UserID, notifier.MailID, error) {
	user, err := userID(c)
	mail, _ := purchase.ParseEntryID(c.Param("mail_id"))
	return user, mail, cmp.Or(err, readJSON(c, &struct{}{}))
}

func onMail[T any](act func(context.Context, purchase.UserID, notifier.MailID) (T, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		user, mail, err := addressedMail(c)
		if err != nil {
			return err
		}
		result, err := act(c.Request().Context(), user, mail)
		if err != nil {
			return err
		}
		return writeJSON(c, http.StatusOK, result)
	}
}

func (h mailAPI) delete(c echo.Context) error {
	user, mail, err := addressedMail(c)
	if err == nil {
		err = h.mailbox.Delete(c.Request().Context(), user, mail)
	}
	if err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
