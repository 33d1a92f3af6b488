package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/purchase"
)

// content is what the flags ask for.
func (c *campaignSendCommand) content() (campaign.Content, error) {
	content := campaign.Content{
		Subject: c.Subject, Body: c.Body, Delivery: c.Delivery, StartsAt: c.StartsAt, ExpiresAt: c.ExpiresAt, PublishEvents: c.PublishEvents,
	}
	err := cmp.Or(purchase.CheckID("the campaign's id", c.ID),
		parseNamed("--currency", c.Currency, parseNumber, &content.Reward.Currencies),
		parseNamed("--item", c.Item, parseNumber, &content.Reward.Items),
		parseNamed("--currency-column", c.CurrencyColumn, parseHeading, &content.RewardColumns.Currencies),
		parseNamed("--item-column", c.ItemColumn, parseHeading, &content.RewardColumns.Items))
	switch {
	case err != nil:
	case c.NoReward && content.HasReward():
		err = errors.New("--no-reward cannot go with a reward")
	case !c.NoReward && !content.HasReward():
		err = errors.New("name a reward, such as --currency gold=100, --item potion=2 or --currency-column gold, or say --no-reward")
	}
	return content, err
}

// parseNamed reads a flag that is given once for each name. A repeated name is
// refused: it could mean the sum or the last.
func parseNamed[Name ~string, V any](flag string, values []string, parse func(string) (string, V, error), into *map[Name]V) error {
	*into = make(map[Name]V, len(values))
	for _, text := range values {
		name, value, err := parse(text)
		if err != nil {
			return fmt.Errorf("%s %q %w", flag, text, err)
		}
		if _, repeated := (*into)[Name(name)]; repeated {
			return fmt.Errorf("%s names %q twice; give it once, with the total", flag, name)
		}
		(*into)[Name(name)] = value
	}
	return nil
}

func parseNumber[N ~int64](text string) (name string, number N, err error) {
	at := strings.LastIndexByte(text, '=')
	parsed, err := strconv.ParseInt(text[at+1:], 10, 64)
	if at < 1 || err != nil {
		return "", 0, errors.New("must be a name, = and a whole number, with one flag for each name")
	}
	return text[:at], N(parsed), nil
}

func parseHeading(text string) (name, heading string, err error) {
	name, heading, found := strings.Cut(text, "=")
	if !found {
		heading = name
	}
	if name == "" || heading == "" {
		return "", "", errors.New("must be a name, and = and its column's heading if that differs")
	}
	return name, heading, nil
}
