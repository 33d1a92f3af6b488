package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"text/tabwriter"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/ops"
)

type staffCommand struct {
	List   staffListCommand   `cmd:"" default:"withargs" help:"List the staff and their roles."`
	Put    staffPutCommand    `cmd:"" aliases:"add" help:"Add a member and print their token, or change a member's role."`
	Remove staffRemoveCommand `cmd:"" help:"End a member's token and sessions."`
}

type staffListCommand struct {
	operator
	reporting
}

func (c *staffListCommand) Run(ctx context.Context, env *Env) error {
	members, err := listAll[access.Caller](ctx, c.operator, "/staff")
	if err != nil {
		return err
	}
	return c.report(env, members, func(out io.Writer) {
		if len(members) == 0 {
			fmt.Fprintln(out, "No staff. Add a member with: purchased staff put NAME --role support")
			return
		}
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "ROLE\tNAME")
		for _, member := range members {
			fmt.Fprintf(table, "%s\t%s\n", member.Role, member.Name)
		}
		_ = table.Flush() // like the prints above, it can fail only on a closed output
	})
}

type namedMember struct {
	operator
	Name string `arg:"" help:"The name that the log and the ledger show."`
}

func (m namedMember) path() string { return "/staff/" + url.PathEscape(m.Name) }

type staffPutCommand struct {
	namedMember
	reporting
	Role access.Role `required:"" enum:"viewer,support,admin" help:"One of ${enum}."`
}

func (c *staffPutCommand) Run(ctx context.Context, env *Env) error {
	var member ops.Member
	if err := c.call(ctx, http.MethodPut, c.path(), map[string]access.Role{"role": c.Role}, &member); err != nil {
		return err
	}
	return c.report(env, member, func(out io.Writer) {
		if member.Token == "" {
			fmt.Fprintf(out, "%s has the role %s, and keeps their token.\n", member.Name, member.Role)
			return
		}
		fmt.Fprintf(out, "Added %s as %s. Their token is shown only now:\n%s\n", member.Name, member.Role, member.Token)
	})
}

type staffRemoveCommand struct{ namedMember }

func (c *staffRemoveCommand) Run(ctx context.Context, env *Env) error {
	if err := c.call(ctx, http.MethodDelete, c.path(), nil, io.Discard); err != nil {
		return err
	}
	fmt.Fprintf(env.Stdout, "Removed %s. Their token and sessions have ended.\n", c.Name)
	return nil
}
