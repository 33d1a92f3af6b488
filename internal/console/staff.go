package console

import (
	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/ops"
	"github.com/purchased/purchased/purchase"
)

type staffPage struct {
	list[access.Caller]
	Roles access.Roles
}

func staff(v *visit) (reply, error) {
	members, err := readList(v, "members", parseID, func(after purchase.Actor, limit int) ([]access.Caller, error) {
		return v.desk.Members(v.Context(), after, limit)
	}, func(member access.Caller) purchase.Actor { return member.Name })
	answer := show("staff", "Staff", staffPage{members, access.Staff})
	answer.Unchanged = "The member had that role already."
	return answer, err
}

// addMember shows the token in its own answer, as no later page could.
func (c *console) addMember(v *visit) (reply, error) {
	member := ops.Member{
		Caller: access.Caller{Name: purchase.Actor(v.field("name")), Role: access.Role(v.field("role"))},
		Token:  v.session.TokenFor(v.Form.Get(keyField)),
	}
	err := v.desk.AddMember(v.Context(), member)
	if err != nil {
		// After a double click, the browser shows only the second answer.
		if member.Caller, _ = c.Directory.ByToken(v.Context(), member.Token); member.Caller == (access.Caller{}) {
			return redirect(link("/staff")), err
		}
	}
	return show("staff-token", "A new token", member), err
}

func setRole(v *visit) (reply, error) {
	member := access.Caller{Name: purchase.Actor(v.Form.Get("id")), Role: access.Role(v.field("role"))}
	next := link("/staff")
	if member.Name == v.caller.Name && !member.May(ops.Managers) {
		next = link("/log")
	}
	return redirect(next), v.desk.SetRole(v.Context(), member)
}

func confirmRemoveMember(v *visit) (reply, error) {
	name, err := idField[purchase.Actor](v)
	return show("staff-remove", "Remove this member?", name), err
}

func removeMember(v *visit) (reply, error) {
	return redirect(link("/staff")), v.desk.RemoveMember(v.Context(), purchase.Actor(v.Form.Get("id")))
}
