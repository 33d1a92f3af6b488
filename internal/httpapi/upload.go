package httpapi

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/campaign/roster"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

const (
	// An upload may take long, but may not fall silent for longer than this.
	uploadSilence = 20 * time.Second
	// A client that is still sending may miss the answer, so a refused file is read on for a while.
	uploadLinger = 2 * time.Second
)

var errFileTooLarge = problem.New(problem.BodyTooLarge, "the file is over the limit of 1 GiB; delete the columns other than the ids")

func (h campaignAPI) upload(c echo.Context) error {
	id, idErr := campaignID(c)
	parameters, err := query(c, "column", "encoding", "replace", "all_players")
	if err := cmp.Or(idErr, err, allowTime(c, campaign.MaxUploadTime)); err != nil {
		return err
	}
	switch everyone, err := flag(parameters, "all_players"); {
	case err != nil:
		return err
	case everyone:
		return h.listEveryone(c, id)
	}
	options := campaign.UploadOptions{Format: roster.Format{Column: parameters.Get("column"), Encoding: parameters.Get("encoding")}}
	switch options.Replace, err = flag(parameters, "replace"); {
	case err != nil:
		return err
	case c.Request().ContentLength > roster.MaxBytes:
		return errFileTooLarge
	}
	body := &uploadBody{
		body:    http.MaxBytesReader(c.Response().Writer, c.Request().Body, roster.MaxBytes),
		control: http.NewResponseController(c.Response().Writer),
	}
	result, err := h.store.Upload(c.Request().Context(), id, body, options)
	if err != nil {
		body.linger()
		return err
	}
	return writeJSON(c, http.StatusOK, result)
}

func (h campaignAPI) listEveryone(c echo.Context, id purchase.CampaignID) error {
	if n, _ := io.CopyN(io.Discard, c.Request().Body, 1); n > 0 {
		return problem.Invalidf("send either a file or all_players=true, not both")
	}
	ctx, cancel := context.WithTimeout(c.Request().Context(), wholeListTimeout)
	defer cancel()
	result, err := h.store.ListEveryone(ctx, id)
	if err != nil {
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
	case errors.Is(err, os.ErrDeadlineExceeded):
		return n, problem.Invalidf("no byte of the file came for %v, and nothing was added; send it again", uploadSilence)
	default:
		return n, problem.Invalidf("the file stopped arriving before its end, and nothing was added; send it again")
	}
}

func (u *uploadBody) linger() {
	if !u.ended && u.control.SetReadDeadline(time.Now().Add(uploadLinger)) == nil {
		_, _ = io.Copy(io.Discard, u.body) // the refusal stands, whatever happens here
	}
}
