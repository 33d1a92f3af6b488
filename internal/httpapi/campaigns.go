package httpapi

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/campaign/roster"
	"github.com/purchased/purchased/purchase"
)

const (
	// An upload may take long, but may not fall silent for longer than this.
	uploadSilence = 20 * time.Second
	// A client that is still sending may miss the answer, so a refused file is read on for a while.
	uploadLinger = 2 * time.Second
	// Time to put ten million failed recipients back in line.
	retryTimeout = 10 * time.Minute
)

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

func campaignID(c echo.Context) (purchase.CampaignID, error) {
	return pathID[purchase.CampaignID](c, "campaign_id")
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
	user, err := pathID[purchase.UserID](c, "user_id")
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

var errFileTooLarge = purchase.Refuse(codeBodyTooLarge, "the file is over the limit of 1 GiB; delete the columns other than the ids")

func (h campaignAPI) upload(c echo.Context) error {
	id, idErr := campaignID(c)
	parameters, err := query(c, "column", "replace")
	if err := cmp.Or(idErr, err, allowTime(c, campaign.MaxUploadTime)); err != nil {
		return err
	}
	replace := parameters.Get("replace")
	switch {
	case replace != "" && replace != "true" && replace != "false":
		return purchase.Invalid("replace must be true or false")
	case c.Request().ContentLength > roster.MaxBytes:
		return errFileTooLarge
	}
	body := &uploadBody{
		body:    http.MaxBytesReader(c.Response().Writer, c.Request().Body, roster.MaxBytes),
		control: http.NewResponseController(c.Response().Writer),
	}
	result, err := h.store.Upload(c.Request().Context(), id, body, campaign.UploadOptions{Column: parameters.Get("column"), Replace: replace == "true"})
	if err != nil {
		body.linger()
		return err
	}
	return writeJSON(c, http.StatusOK, result)
}

// An uploadBody extends the connection's read deadline for as long as bytes come.
type uploadBody struct {
	body    io.Reader
	control *http.ResponseController
	ended   bool
}

func (u *uploadBody) Read(into []byte) (int, error) {
	if err := u.control.SetReadDeadline(time.Now().Add(uploadSilence)); err != nil {
		return 0, err
	}
	n, err := u.body.Read(into)
	u.ended = err != nil
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, io.EOF):
		// The server reads on to notice a hang-up, and a timeout there would cancel the request.
		return n, cmp.Or(u.control.SetReadDeadline(time.Time{}), io.EOF)
	case errors.As(err, new(*http.MaxBytesError)):
		return n, errFileTooLarge
	default:
		return n, purchase.Invalid("the file stopped arriving before its end, and nothing was added; send it again")
	}
}

func (u *uploadBody) linger() {
	if !u.ended && u.control.SetReadDeadline(time.Now().Add(uploadLinger)) == nil {
		_, _ = io.Copy(io.Discard, u.body) // the refusal stands, whatever happens here
	}
}
