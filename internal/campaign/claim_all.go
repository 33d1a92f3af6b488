package campaign

import (
	"context"
	"slices"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/notifier"
	"github.com/purchased/purchased/purchase"
	"github.com/purchased/purchased/txretry"
)

// Each reward of a transaction takes a slot in PostgreSQL's lock table, which by
// default has some thousands for all sessions together.
const maxClaimsAtOnce = 500

// Claims is what came of claiming all of a player's rewards.
type Claims struct {
	Claimed int `json:"claimed"`
	// Lines has one line for each currency and item, over all the rewards.
	Lines []purchase.Line `json:"lines"`
	// Refused are the rewards that did not fit, or that ended meanwhile.
	Refused []RefusedClaim `json:"refused"`
	// More says that there were too many rewards for one request.
	More bool `json:"more"`
	// Replayed says that an earlier request with this key was given the answer.
	Replayed bool `json:"-"`
}

// A RefusedClaim says why a mail's reward was not paid.
type RefusedClaim struct {
	Mail   notifier.MailID `json:"mail_id"`
	Code   problem.Code    `json:"code"`
	Detail string          `json:"detail"`
}

// ClaimAll pays every reward that the user can claim, in one transaction with its
// key. The same key gets the same answer for ever, and claims no later reward.
func (s *Store) ClaimAll(ctx context.Context, user purchase.UserID, key purchase.Key) (claims Claims, err error) {
	once, err := purchase.NewAnswerKey(user, key, "claim all mail")
	if err != nil {
		return claims, err
	}
	if claims.Replayed, err = once.Load(ctx, s.pool, &claims); claims.Replayed || err != nil {
		return claims, err
	}
	mails, err := s.Mailbox().Claimable(ctx, user)
	if err != nil {
		return claims, err
	}
	err = whileBusy(ctx, func() error {
		claims, err = s.claimMails(ctx, user, once, mails)
		return err
	})
	if purchase.IsUsedKey(err) {
		claims.Replayed, err = once.Load(ctx, s.pool, &claims)
	}
	return claims, err
}

func (s *Store) claimMails(ctx context.Context, user purchase.UserID, once purchase.AnswerKey, mails []notifier.CampaignMail) (Claims, error) {
	var campaigns []purchase.CampaignID
	mailOf := map[purchase.CampaignID]notifier.MailID{}
	for _, mail := range mails[max(0, len(mails)-maxClaimsAtOnce):] { // the oldest
		campaigns, mailOf[mail.Campaign] = append(campaigns, mail.Campaign), mail.ID
	}
	return txretry.Run(ctx, s.pool, func(ctx context.Context, tx *txretry.Tx) (Claims, error) {
		results, err := payClaims(ctx, tx, user, campaigns)
		if err != nil {
			return Claims{}, err
		}
		claims := Claims{More: len(mails) > maxClaimsAtOnce}
		for _, result := range results {
			if refusal := result.Refusal; refusal != nil {
				claims.Refused = append(claims.Refused, RefusedClaim{mailOf[result.campaign], refusal.Code, refusal.Detail})
			} else {
				claims.add(result.Operation.Lines)
			}
		}
		return claims, once.Save(tx, claims)
	})
}

func (c *Claims) add(lines []purchase.Line) {
	c.Claimed++
	for _, line := range lines {
		if i := slices.IndexFunc(c.Lines, func(sum purchase.Line) bool { return sum.Asset == line.Asset }); i >= 0 {
			c.Lines[i].Change, c.Lines[i].Balance = c.Lines[i].Change+line.Change, line.Balance
		} else {
			c.Lines = append(c.Lines, line)
		}
	}
}
