package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/purchase"
)

// Time to put ten million failed recipients back in line.
const retryTimeout = 10 * time.Minute

type campaignAPI struct{ store *campaign.Store }

func (a *api) campaignRoutes() {
	const one = "/campaigns/:campaign_id"
	store := campaign.NewStore(a.Pool)
	h := campaignAPI{store}
	a.route(http.MethodGet, "/campaigns", access.Operator, func(c echo.Context) error {
		return writePage(c, store.List, func(found campaign.Campaign) purchase.CampaignID { return found.ID })
	})
	a.route(http.MethodGet, one, access.Operator, onCampaign(store.Get))
	a.route(http.MethodPut, one, access.Operator, h.put)
	a.unboundedRoute(http.MethodPost, one+"/recipients", access.Operator, h.upload)
	a.route(http.MethodPost, one+"/start", access.Operator, onCampaign(store.Start))
	a.route(http.MethodPost, one+"/pause", access.Operator, onCampaign(store.Pause))
	a.route(http.MethodPost, one+"/cancel", access.Operator, onCampaign(store.Cancel))
	a.unboundedRoute(http.MethodPost, one+"/retry", access.Operator, h.retry)
	a.route(http.MethodGet, one+"/failures", access.Operator, h.failures)
	a.route(http.MethodPost, "/users/:user_id/mail/:mail_id/claim", access.Service, h.claim)
}

func onCampaign(act func(context.Context, purchase.CampaignID) (campaign.Campaign, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		id, err := campaignID(c)
		if err := cmp.Or(err, readJSON(c, &struct{}{})); err != nil {
			return err
		}
		result, err := act(c.Request().Context(), id)
		if err != nil {
			return err
		}
		return writeJSON(c, http.StatusOK, result)
	}
}

func (h campaignAPI) put(c echo.Context) error {
	var content campaign.Content
	id, err := campaignID(c)
	if err := cmp.Or(err, readJSON(c, &content)); err != nil {
		return err
	}
	content.Delivery = cmp.Or(content.Delivery, campaign.OnGrant)
	result, err := h.store.Put(c.Request().Context(), id, content)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, result)
}

func (h campaignAPI) retry(c echo.Context) error {
	return onCampaign(func(ctx context.Context, id purchase.CampaignID) (campaign.Campaign, error) {
		ctx, cancel := context.WithTimeout(ctx, retryTimeout)
		defer cancel()
		if err := allowTime(c, retryTimeout); err != nil {
			return campaign.Campaign{}, err
		}
		return h.store.Retry(ctx, id)
	})(c)
}

// allowTime lifts the server's write deadline, to leave time to answer after the work.
func allowTime(c echo.Context, work time.Duration) error {
	return http.NewResponseController(c.Response().Writer).SetWriteDeadline(time.Now().Add(work + queryTimeout))
}

func (h campaignAPI) failures(c echo.Context) error {
	id, err := campaignID(c)
	if err != nil {
		return err
	}
	return writePage(c, func(ctx context.Context, after purchase.UserID, limit int) ([]campaign.Failure, error) {
		return h.store.Failures(ctx, id, after, limit)
	}, func(failure campaign.Failure) purchase.UserID { return failure.User })
}

func (h campaignAPI) claim(c echo.Context) error {
	user, err := userID(c)
	if err := cmp.Or(err, readJSON(c, &struct{}{})); err != nil {
		return err
	}
	mail, _ := purchase.ParseEntryID(c.Param("mail_id")) // the zero id is no mail's
	claim, err := h.store.Claim(c.Request().Context(), user, mail)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, claim)
}
