// Package access says who a token or a session belongs to, and which role they have.
package access

import (
	"slices"
	"strings"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

// Role is what a caller may do.
type Role string

// The roles. Game is that of the service token, and no member of staff can have it.
const (
	Game    Role = "service"
	Viewer  Role = "viewer"
	Support Role = "support"
	Admin   Role = "admin"
)

// Roles are those that may do something.
type Roles []Role

// Sets of roles that routes and actions share.
var (
	// Anyone needs no token.
	Anyone Roles
	// Service is for what the game does, and Operator for running the shop.
	// In the API, all of Staff may also read both.
	Service  = Roles{Game, Admin}
	Operator = Roles{Admin}
	Staff    = Roles{Viewer, Support, Admin}
)

// A Caller is who made a request. The zero value is a stranger.
type Caller struct {
	Name purchase.Actor `json:"name"`
	Role Role           `json:"role"`
}

// The callers behind the configured tokens.
var (
	TheGame     = Caller{Name: purchase.ServiceActor, Role: Game}
	TheOperator = Caller{Name: "operator", Role: Admin}
)

// May reports whether the caller has one of the roles.
func (c Caller) May(allowed Roles) bool { return allowed == nil || slices.Contains(allowed, c.Role) }

// Require refuses a caller who has none of the roles.
func (c Caller) Require(allowed Roles) error {
	switch {
	case c.May(allowed):
		return nil
	case c == Caller{}:
		return problem.New(problem.Unauthorized, "send a valid token as Authorization: Bearer TOKEN")
	case c == TheGame:
		return problem.New(problem.Forbidden, "this needs the operator token or a staff token")
	}
	var names []string
	for _, role := range Staff {
		if slices.Contains(allowed, role) {
			names = append(names, string(role))
		}
	}
	return problem.New(problem.Forbidden, "this needs the role %s, and %q has the role %s", strings.Join(names, " or "), c.Name, c.Role)
}
