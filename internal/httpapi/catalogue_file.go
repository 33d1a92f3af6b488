package httpapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/catalogue"
	"github.com/purchased/purchased/internal/ops"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

// Time to receive and apply the largest file.
const applyTimeout = 2 * time.Minute

var errCatalogueTooLarge = problem.New(problem.BodyTooLarge, "the file is over the limit of %d MiB; apply it in parts", catalogue.MaxBytes>>20)

func (a *api) catalogueFileRoutes() {
	a.unboundedRoute(http.MethodGet, "/catalogue.csv", access.Staff, func(c echo.Context) error {
		return export[purchase.Listing, purchase.ItemID]{
			file: "catalogue.csv", fetch: a.Shop.Items, keyOf: func(listing purchase.Listing) purchase.ItemID { return listing.ID },
			header: catalogue.Header(), cells: catalogue.Cells,
		}.stream(c, a.Logger)
	})
	a.unboundedRoute(http.MethodPost, "/catalogue", ops.Managers, a.applyCatalogue)
}

func (a *api) applyCatalogue(c echo.Context) error {
	parameters, err := query(c, "dry_run", "zone", "encoding")
	if err != nil {
		return err
	}
	// An empty dry_run is refused: taken for false, it would apply the file.
	dryRun := parameters.Has("dry_run") && parameters.Get("dry_run") != "false"
	if dryRun && parameters.Get("dry_run") != "true" {
		return problem.Invalidf("dry_run must be true or false")
	}
	ctx, cancel := context.WithTimeout(c.Request().Context(), applyTimeout)
	defer cancel()
	file, err := readCatalogue(c, parameters)
	if err != nil {
		return err
	}
	edit := a.desk(c).EditCatalogue
	if dryRun {
		edit = a.desk(c).PlanEdits
	}
	changes, err := edit(ctx, file.Edits...)
	if err != nil {
		return file.Locate(err)
	}
	return writeJSON(c, http.StatusOK, file.Report(changes, dryRun))
}

func readCatalogue(c echo.Context, parameters url.Values) (_ *catalogue.File, err error) {
	options := catalogue.Options{Encoding: parameters.Get("encoding")}
	if name := parameters.Get("zone"); name != "" {
		options.Zone, err = purchase.LoadZone("zone", name)
	}
	if err := cmp.Or(err, allowTime(c, applyTimeout)); err != nil {
		return nil, err
	}
	if c.Request().ContentLength > catalogue.MaxBytes {
		return nil, errCatalogueTooLarge
	}
	body := &uploadBody{
		body:    http.MaxBytesReader(c.Response().Writer, c.Request().Body, catalogue.MaxBytes),
		control: http.NewResponseController(c.Response().Writer),
	}
	file, err := catalogue.Read(body, options)
	if body.linger(); errors.Is(err, errFileTooLarge) {
		return nil, errCatalogueTooLarge
	}
	return file, err
}
