package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/ops"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

// Time to go through a list of ten million.
const wholeListTimeout = 10 * time.Minute

func (a *api) campaignRoutes() {
	const one = "/campaigns/:campaign_id"
	store := a.Office.Campaigns
	a.route(http.MethodGet, "/campaigns", access.Staff, func(c echo.Context) error {
		return writePage(c, store.List, func(found campaign.Campaign) purchase.CampaignID { return found.ID })
	})
	a.route(http.MethodGet, one, access.Staff, onCampaign(store.Get))
	a.route(http.MethodGet, one+"/failures", access.Staff, a.failures)
	a.route(http.MethodPut, one, ops.Managers, a.steering(campaignAPI.put))
	a.unboundedRoute(http.MethodPost, one+"/recipients", ops.Managers, a.steering(campaignAPI.upload))
	a.unboundedRoute(http.MethodPost, one+"/start", ops.Managers, a.steering(campaignAPI.start))
	a.route(http.MethodPost, one+"/pause", ops.Managers, a.steering(campaignAPI.pause))
	a.route(http.MethodPost, one+"/cancel", ops.Managers, a.steering(campaignAPI.cancel))
	a.unboundedRoute(http.MethodPost, one+"/retry", ops.Managers, a.steering(campaignAPI.retry))
	a.mailRoutes(store)
}

// campaignAPI takes one caller's commands.
type campaignAPI struct{ store ops.Campaigns }

func (a *api) steering(handle func(campaignAPI, echo.Context) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		store, err := a.desk(c).Campaigns()
		if err != nil {
			return err
		}
		return handle(campaignAPI{store}, c)
	}
}

func (h campaignAPI) pause(c echo.Context) error  { return onCampaign(h.store.Pause)(c) }
func (h campaignAPI) cancel(c echo.Context) error { return onCampaign(h.store.Cancel)(c) }
func (h campaignAPI) retry(c echo.Context) error  { return onWholeList(h.store.Retry)(c) }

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

func (h campaignAPI) start(c echo.Context) error {
	var options campaign.StartOptions
	parameters, err := query(c, "allow_new_users", "version")
	if err != nil {
		return err
	}
	if options.AllowNewUsers, err = flag(parameters, "allow_new_users"); err != nil {
		return err
	}
	if parameters.Has("version") {
		if options.Version, err = strconv.ParseInt(parameters.Get("version"), 10, 64); err != nil || options.Version < 1 {
			return problem.Invalidf("version must be the number that the campaign had when it was previewed")
		}
	}
	return onWholeList(func(ctx context.Context, id purchase.CampaignID) (campaign.Campaign, error) {
		return h.store.Start(ctx, id, options)
	})(c)
}

// flag reads a parameter that is false unless it is given.
func flag(parameters url.Values, name string) (bool, error) {
	value := parameters.Get(name)
	if value != "" && value != "true" && value != "false" {
		return false, problem.Invalidf("%s must be true or false", name)
	}
	return value == "true", nil
}

// onWholeList is onCampaign for an action that takes as long as the list is.
func onWholeList(act func(context.Context, purchase.CampaignID) (campaign.Campaign, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		ctx, cancel := context.WithTimeout(c.Request().Context(), wholeListTimeout)
		defer cancel()
		c.SetRequest(c.Request().WithContext(ctx))
		if err := allowTime(c, wholeListTimeout); err != nil {
			return err
		}
		return onCampaign(act)(c)
	}
}

// allowTime lifts the server's write deadline, to leave time to answer after the work.
func allowTime(c echo.Context, work time.Duration) error {
	return http.NewResponseController(c.Response().Writer).SetWriteDeadline(time.Now().Add(work + queryTimeout))
}

func (a *api) failures(c echo.Context) error {
	id, err := campaignID(c)
	if err != nil {
		return err
	}
	return writePage(c, func(ctx context.Context, after purchase.UserID, limit int) ([]campaign.Failure, error) {
		return a.Office.Campaigns.Failures(ctx, id, after, limit)
	}, func(failure campaign.Failure) purchase.UserID { return failure.User })
}
