package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/ops"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

func (a *api) catalogueRoutes() {
	const item = "/items/:item_id"
	a.route(http.MethodGet, "/items", access.Service, func(c echo.Context) error {
		return writePage(c, a.Shop.Items, func(listing purchase.Listing) purchase.ItemID { return listing.ID })
	})
	a.route(http.MethodGet, item, access.Service, a.getItem)
	a.route(http.MethodPut, item, ops.Managers, a.putItem)
	a.route(http.MethodPatch, item, ops.Managers, a.patchItem)
	a.route(http.MethodDelete, item, ops.Managers, a.deleteItem)
	a.route(http.MethodGet, "/currencies", access.Service, func(c echo.Context) error {
		return writePage(c, a.Shop.Currencies, func(declared purchase.Declaration) purchase.Currency { return declared.Currency })
	})
	a.route(http.MethodPut, "/currencies/:currency", ops.Managers, a.putCurrency)
	a.catalogueFileRoutes()
}

func (a *api) getItem(c echo.Context) error {
	id, err := pathID[purchase.ItemID](c, "item_id")
	if err != nil {
		return err
	}
	listing, err := a.Shop.Item(c.Request().Context(), id)
	if err != nil {
		return err
	}
	c.Response().Header().Set("ETag", `"`+strconv.FormatInt(int64(listing.Version), 10)+`"`)
	return writeJSON(c, http.StatusOK, listing)
}

// itemBody takes an item as GET gives it, and ignores what cannot be set.
type itemBody struct {
	purchase.Terms
	ID        jsontext.Value `json:"item_id"`
	Version   jsontext.Value `json:"version"`
	Sold      jsontext.Value `json:"sold"`
	Remaining jsontext.Value `json:"remaining"`
}

// newEdit reads the item's id and the If-Match header.
func newEdit(c echo.Context) (edit purchase.Edit, err error) {
	if condition := strings.Join(c.Request().Header.Values("If-Match"), ","); condition != "" {
		edit.IfMatch = &purchase.Match{Any: condition == "*"}
		for tag := range strings.SplitSeq(condition, ",") {
			// A proxy that compresses makes the tag weak, and the version is still the same.
			if version, err := strconv.ParseInt(strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`), 10, 64); err == nil {
				edit.IfMatch.Versions = append(edit.IfMatch.Versions, purchase.Version(version))
			}
		}
	}
	edit.Item, err = pathID[purchase.ItemID](c, "item_id")
	return edit, err
}

// omittedFields lists the terms that a JSON object does not name.
func omittedFields(body []byte) ([]purchase.Field, error) {
	var named map[purchase.Field]jsontext.Value
	err := decodeStrictly(body, &named)
	return slices.DeleteFunc(purchase.Fields(), func(field purchase.Field) bool { return named[field] != nil }), err
}

func decodeTerms(body []byte) (purchase.Terms, error) {
	var item itemBody
	err := decodeStrictly(body, &item)
	return item.Terms, err
}

func (a *api) putItem(c echo.Context) error {
	edit, idErr := newEdit(c)
	body, err := readBody(c)
	if err := cmp.Or(idErr, err); err != nil {
		return err
	}
	if edit.Terms, err = decodeTerms(body); err != nil {
		return err
	}
	if edit.Omitted, err = omittedFields(body); err != nil {
		return err
	}
	if _, err := a.desk(c).EditCatalogue(c.Request().Context(), edit); err != nil {
		return err
	}
	return a.getItem(c)
}

func (a *api) patchItem(c echo.Context) error {
	edit, idErr := newEdit(c)
	patch, err := readBody(c)
	if err := cmp.Or(idErr, err); err != nil {
		return err
	}
	if edit.Omitted, err = omittedFields(patch); err != nil {
		return err
	}
	// Merging would drop an unknown field that is null, and with it the misspelling.
	if _, err := decodeTerms(patch); err != nil {
		return err
	}
	// If another editor comes between the read and the write, the patch is merged again.
	for retry := true; retry; {
		if retry, err = a.tryPatch(c.Request().Context(), a.desk(c), edit, patch); err != nil && !retry {
			return err
		}
	}
	return a.getItem(c)
}

func (a *api) tryPatch(ctx context.Context, desk ops.Desk, edit purchase.Edit, patch []byte) (retry bool, err error) {
	stored, err := a.Shop.Item(ctx, edit.Item)
	if err != nil {
		return false, err
	}
	merged, err := json.Marshal(stored.Terms)
	if err == nil && len(patch) > 0 {
		merged, err = jsonpatch.MergePatch(merged, patch)
	}
	if err != nil {
		return false, problem.Invalidf("the body is not a JSON merge patch: %v", err)
	}
	if edit.Terms, err = decodeTerms(merged); err != nil {
		return false, err
	}
	isCurrent := edit.IfMatch.Holds(&stored.Item)
	if edit.KeepOmitted = true; isCurrent {
		edit.IfMatch = &purchase.Match{Versions: []purchase.Version{stored.Version}}
	}
	_, err = desk.EditCatalogue(ctx, edit)
	return isCurrent && problem.CodeOf(err) == problem.VersionChanged, err
}

func (a *api) deleteItem(c echo.Context) error {
	edit, err := newEdit(c)
	if err != nil {
		return err
	}
	edit.Delete = true
	if _, err := a.desk(c).EditCatalogue(c.Request().Context(), edit); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (a *api) putCurrency(c echo.Context) error {
	var declared purchase.Declaration
	id, err := pathID[purchase.Currency](c, "currency")
	if err := cmp.Or(err, readJSON(c, &declared)); err != nil {
		return err
	}
	declared.Currency = id
	if err := a.desk(c).Declare(c.Request().Context(), declared); err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, declared)
}
