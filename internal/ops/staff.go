package ops

import (
	"context"

	"github.com/purchased/purchased/internal/access"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// A Member is a member of staff. Token is set only in the answer that adds them.
type Member struct {
	access.Caller
	Token string `json:"token,omitzero"`
}

// Members returns up to limit members in the order of their names, from after the given one.
func (d Desk) Members(ctx context.Context, after purchase.Actor, limit int) ([]access.Caller, error) {
	if err := d.caller.Require(Managers); err != nil {
		return nil, err
	}
	return d.office.Directory.Members(ctx, after, limit)
}

// PutMember adds a member with a new token, or changes the role of one.
func (d Desk) PutMember(ctx context.Context, member access.Caller) (Member, error) {
	put := Member{Caller: member, Token: access.NewToken()}
	before, err := d.changeMember(ctx, member.Name, func(tx *txretry.Tx, _ access.Role) (access.Role, error) {
		return member.Role, access.SaveMember(tx, member, put.Token)
	})
	if before != "" {
		return Member{Caller: member}, err
	}
	return put, err
}

// AddMember adds a member with the given token, unless the name is taken.
func (d Desk) AddMember(ctx context.Context, member Member) error {
	_, err := d.changeMember(ctx, member.Name, func(tx *txretry.Tx, before access.Role) (access.Role, error) {
		if before != "" {
			return "", problem.New(problem.StaffExists, "%q is a member already; for a new token, remove them and add them again", member.Name)
		}
		return member.Role, access.SaveMember(tx, member.Caller, member.Token)
	})
	return err
}

// SetRole changes the role of a member who exists.
func (d Desk) SetRole(ctx context.Context, member access.Caller) error {
	_, err := d.changeMember(ctx, member.Name, func(tx *txretry.Tx, before access.Role) (access.Role, error) {
		if before == "" {
			return "", noSuchMember(member.Name)
		}
		return member.Role, access.SaveMember(tx, member, "")
	})
	return err
}

// RemoveMember ends a member's token and sessions. Their name stays in the log and the ledger.
func (d Desk) RemoveMember(ctx context.Context, name purchase.Actor) error {
	_, err := d.changeMember(ctx, name, func(tx *txretry.Tx, before access.Role) (access.Role, error) {
		if before == "" {
			return "", noSuchMember(name)
		}
		access.DeleteMember(tx, name)
		return "", nil
	})
	return err
}

func noSuchMember(name purchase.Actor) error {
	return problem.New(problem.StaffNotFound, "there is no member of staff named %q", name)
}

// changeMember records how change took the name from one role to another, where
// no role means no member. It returns the first.
func (d Desk) changeMember(ctx context.Context, name purchase.Actor, change func(*txretry.Tx, access.Role) (access.Role, error)) (access.Role, error) {
	return manage(ctx, d, func(ctx context.Context, tx *txretry.Tx) (access.Role, error) {
		before, err := access.LockMember(ctx, tx, name)
		if err != nil {
			return "", err
		}
		after, err := change(tx, before)
		if err != nil || before == after {
			return before, err
		}
		action := Action("staff.update")
		if before == "" {
			action = "staff.add"
		} else if after == "" {
			action = "staff.remove"
		}
		type state struct {
			Role access.Role `json:"role,omitzero"`
		}
		d.record(tx, Record{Action: action, Subject: string(name), Details: Details{Changes: differences(state{before}, state{after})}})
		return before, nil
	})
}
