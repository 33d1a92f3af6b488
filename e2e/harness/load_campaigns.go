package harness

import (
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
)

// The reward of each campaign of a load.
const (
	rewardGold   = 7
	rewardItem   = "medal"
	rewardMedals = 2
)

const (
	// The first so many recipients claim their reward. The rest must stay unpaid.
	claimants     = 10
	campaignPause = 50 * time.Millisecond
)

// runCampaigns alternates grants and claims. All of them run, even if the load ends first.
func (l *Load) runCampaigns() {
	for number, id := range Names("campaign", l.plan.Campaigns) {
		for l.Purchases() < number*l.plan.Purchases/l.plan.Campaigns && l.ending.Err() == nil {
			time.Sleep(campaignPause)
		}
		delivery, paid := "grant", l.users
		if number%2 == 1 {
			delivery, paid = "claim", l.users[:min(claimants, len(l.users))]
		}
		if !l.deliverCampaign(id, delivery) {
			return
		}
		for _, user := range l.users {
			l.withAccount(user, func(a *account) { a.rewards[id] = 0 })
		}
		for _, user := range paid {
			if delivery == "claim" && !l.claim(user, id) {
				return
			}
			l.withAccount(user, func(a *account) { a.rewards[id] = 1 })
		}
	}
}

// succeed insists on a call that must end in 200.
func (l *Load) succeed(door int, method, path string, body any) (Response, bool) {
	answer := l.insist(door, Call{Method: method, Path: path, Body: body})
	return answer, answer.Status != 0 && assert.Equal(l.t, http.StatusOK, answer.Status, "%s %s: %s", method, path, answer.Body)
}

func (l *Load) deliverCampaign(id, delivery string) bool {
	path := "/campaigns/" + id
	for door, call := range []Call{
		{Method: http.MethodPut, Path: path, Body: Object{
			"subject": "A gift", "body": "For staying with us.", "delivery": delivery, "publish_events": true,
			"reward": Object{"currencies": Object{"gold": rewardGold}, "items": Object{rewardItem: rewardMedals}},
		}},
		{Method: http.MethodPost, Path: path + "/recipients", Body: "user_id\n" + strings.Join(l.users, "\n")},
		{Method: http.MethodPost, Path: path + "/start?allow_new_users=true"},
	} {
		if _, ok := l.succeed(door, call.Method, call.Path, call.Body); !ok {
			return false
		}
	}
	for deadline := time.Now().Add(2 * Patience); time.Now().Before(deadline); time.Sleep(campaignPause) {
		if l.ending.Err() == nil {
			// It yields to the outbox, which faults may keep behind until the load ends.
			deadline = time.Now().Add(2 * Patience)
		}
		answer, ok := l.succeed(0, http.MethodGet, path, nil)
		if !ok {
			return false
		}
		type progress struct {
			State                         string
			Recipients, Delivered, Failed int
		}
		var got progress
		if answer.Decode(&got); got.State != "running" {
			return assert.Equal(l.t, progress{State: "done", Recipients: len(l.users), Delivered: len(l.users)}, got, id)
		}
	}
	return assert.Fail(l.t, id+" never finished")
}

// claim claims a user's reward on one instance, and again on another.
func (l *Load) claim(user, campaign string) bool {
	answer, ok := l.succeed(0, http.MethodGet, UserPath(user, "mail?limit=1000"), nil)
	if !ok {
		return false
	}
	var page struct{ Data []Mail }
	answer.Decode(&page)
	for _, mail := range page.Data {
		if mail.CampaignID == campaign {
			path := UserPath(user, "mail/"+mail.ID+"/claim")
			first, firstOK := l.succeed(0, http.MethodPost, path, nil)
			second, secondOK := l.succeed(1, http.MethodPost, path, nil)
			return firstOK && secondOK && assert.Equal(l.t, first.Body, second.Body, "a claim, sent twice")
		}
	}
	return assert.Fail(l.t, user+" has no mail from "+campaign)
}
