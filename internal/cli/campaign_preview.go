package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/httpapi"
	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

// A preview is what an operator should check before a campaign starts.
type preview struct {
	campaign.Upload
	// Totals can pass 2^63.
	TotalCurrencies map[purchase.Currency]*big.Int `json:"total_currencies"`
	TotalItems      map[purchase.ItemID]*big.Int   `json:"total_items"`
	// UnlistedItems are not in the catalogue, which is allowed but may be a typing error.
	UnlistedItems []purchase.ItemID `json:"unlisted_items"`
}

func (c *campaignSendCommand) preview(ctx context.Context, draft *campaign.Campaign, upload campaign.Upload) (preview, error) {
	p := preview{Upload: upload, TotalCurrencies: draft.Total.Currencies, TotalItems: draft.Total.Items}
	for _, item := range slices.Sorted(maps.Keys(draft.Total.Items)) {
		var answer *httpapi.Problem
		err := c.call(ctx, http.MethodGet, "/items/"+url.PathEscape(string(item)), nil, &struct{}{})
		if errors.As(err, &answer) && answer.Code == problem.ItemNotFound {
			p.UnlistedItems = append(p.UnlistedItems, item)
		} else if err != nil {
			return p, err
		}
	}
	return p, nil
}

func listShares[Name ~string, N any](shares map[Name]N) (parts []string) {
	for _, name := range slices.Sorted(maps.Keys(shares)) {
		parts = append(parts, fmt.Sprintf("%v %s", shares[name], name))
	}
	return parts
}

func listColumns[Name ~string](headings map[Name]string) (parts []string) {
	for _, name := range slices.Sorted(maps.Keys(headings)) {
		parts = append(parts, fmt.Sprintf("%s from column %q", name, headings[name]))
	}
	return parts
}

func (p *preview) print(out io.Writer, c *campaign.Campaign) {
	line := func(label, format string, args ...any) {
		fmt.Fprintf(out, "%-20s%s\n", label, fmt.Sprintf(format, args...))
	}
	line("Subject", "%q", c.Subject)
	line("Recipients", "%d", c.Recipients)
	if p.Added > 0 && !c.AllPlayers { // or else the list was frozen by an earlier run
		line("Duplicates dropped", "%d", p.Duplicates)
		line("Never seen before", "%d", p.NeverSeen)
	}
	for _, row := range p.NeverSeenIDs {
		line(fmt.Sprintf("  line %d", row.Line), "%q", row.User)
	}
	if more := p.NeverSeen - int64(len(p.NeverSeenIDs)); more > 0 {
		line("", "and %d more, none odder than these", more)
	}
	if p.HeaderLine > 1 {
		line("Header", "line %d; what is above it was skipped", p.HeaderLine)
	}
	if p.JoinedLines > 0 {
		line("Lines inside quotes", "%d, read as part of a cell and not as rows", p.JoinedLines)
	}
	if c.StartsAt != nil {
		line("Starts", "%s", c.StartsAt.Format(time.RFC3339))
	}
	if !c.HasReward() {
		line("Each gets", "the mail, and no reward")
		return
	}
	line("Each gets", "%s", strings.Join(slices.Concat(listShares(c.Reward.Currencies), listShares(c.Reward.Items),
		listColumns(c.RewardColumns.Currencies), listColumns(c.RewardColumns.Items)), ", "))
	line("Total to issue", "%s", strings.Join(append(listShares(p.TotalCurrencies), listShares(p.TotalItems)...), ", "))
	switch {
	case c.Delivery == campaign.OnGrant:
		line("Paid", "with the mail")
	case c.ExpiresAt == nil:
		line("Paid", "when claimed")
	default:
		line("Paid", "when claimed, until %s", c.ExpiresAt.Format(time.RFC3339))
	}
	for _, item := range p.UnlistedItems {
		line("Not in catalogue", "%q; check its spelling", item)
	}
}
