package httpapi

import (
	"cmp"
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/ops"
	"github.com/purchased/purchased/purchase"
)

func (a *api) staffRoutes() {
	a.route(http.MethodGet, "/staff", ops.Managers, func(c echo.Context) error {
		return writePage(c, a.desk(c).Members, func(member access.Caller) purchase.Actor { return member.Name })
	})
	a.route(http.MethodPut, "/staff/:name", ops.Managers, a.putMember)
	a.route(http.MethodDelete, "/staff/:name", ops.Managers, a.removeMember)
	a.route(http.MethodGet, "/actions", access.Staff, func(c echo.Context) error {
		filter := ops.LogFilter{Actor: purchase.Actor(c.QueryParam("actor")), Subject: c.QueryParam("subject"), Kind: c.QueryParam("kind")}
		return writePage(c, func(ctx context.Context, before int64, limit int) ([]ops.Record, error) {
			return a.Office.Log(ctx, filter, before, limit)
		}, func(record ops.Record) int64 { return record.ID }, "actor", "subject", "kind")
	})
}

func (a *api) putMember(c echo.Context) error {
	var body struct {
		Role access.Role `json:"role"`
	}
	name, err := pathID[purchase.Actor](c, "name")
	if err := cmp.Or(err, readJSON(c, &body)); err != nil {
		return err
	}
	member, err := a.desk(c).PutMember(c.Request().Context(), access.Caller{Name: name, Role: body.Role})
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return writeJSON(c, http.StatusOK, member)
}

func (a *api) removeMember(c echo.Context) error {
	name, err := pathID[purchase.Actor](c, "name")
	if err == nil {
		err = a.desk(c).RemoveMember(c.Request().Context(), name)
	}
	if err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
