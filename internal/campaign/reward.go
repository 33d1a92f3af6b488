package campaign

import "github.com/purchased/purchased/purchase"

// terms are the part of a campaign's content that paying needs.
type terms struct {
	tariff        *tariff
	delivery      Delivery
	publishEvents bool
	actor         purchase.Actor
}

// grants holds if a reward is paid with the mail.
func (t *terms) grants() bool { return t.delivery == OnGrant && t.tariff.entries() > 0 }

// weight is the cost of one recipient, in ledger rows. A large reward takes a
// chunk in several transactions, so that each stays short.
func (t *terms) weight() int {
	if !t.grants() {
		return 1
	}
	return t.tariff.entries()
}

// payment is the one way from a campaign and a share to what a user is paid.
func (t *terms) payment(campaign purchase.CampaignID, user purchase.UserID, own share) (purchase.Payment, error) {
	goods, err := t.tariff.reward(own)
	return purchase.Payment{User: user, Campaign: campaign, Goods: goods, Actor: t.actor, Publish: t.publishEvents}, err
}
