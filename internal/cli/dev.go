package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/purchased/purchased/internal/devstack"
	"github.com/purchased/purchased/internal/service"
	"github.com/purchased/purchased/purchase"
)

type devCommand struct {
	service.Config
	Dir string `env:"PURCHASED_DEV_DIR" type:"path" help:"Where to keep the servers' data and the tokens. By default, a directory of the user's."`
}

func (c *devCommand) Run(ctx context.Context, env *Env) (err error) {
	if c.Dir == "" {
		if c.Dir, err = devstack.DefaultDir(); err != nil {
			return err
		}
	}
	stopServers, err := startServersUnlessGiven(ctx, devstack.Config{Dir: c.Dir, Progress: env.Stderr}, &c.DatabaseURL, &c.AMQPURLs)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stopServers()) }()

	if err := errors.Join(c.keepToken("service-token", &c.ServiceTokens), c.keepToken("operator-token", &c.OperatorTokens)); err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(env.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	slog.SetDefault(log)
	running, err := service.New(ctx, c.Config, env.Build, log)
	if err != nil {
		return err
	}
	if err := stockEmptyShop(ctx, running.Shop()); err != nil {
		return err
	}
	if err := c.welcome(env.Stdout, localURL(running.Address())); err != nil {
		return err
	}
	return running.Run(ctx)
}

// localURL reaches a listener from its own host, also through a container's published port.
func localURL(address string) string {
	if host, port, _ := net.SplitHostPort(address); net.ParseIP(host).IsUnspecified() {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	return "http://" + address
}

// keepToken fills in a token that stays the same from run to run, unless one was given.
func (c *devCommand) keepToken(name string, tokens *[]string) error {
	if len(*tokens) > 0 {
		return nil
	}
	path := filepath.Join(c.Dir, name)
	token, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(token) == 0 {
		token = []byte(rand.Text())
		err = errors.Join(os.MkdirAll(c.Dir, 0o711), os.WriteFile(path, token, 0o600))
	}
	*tokens = []string{string(token)}
	return err
}

const sampleUser = "alice"

// stockEmptyShop adds sample data, but only to a shop with no catalogue: dev may
// have been pointed at a database that matters.
func stockEmptyShop(ctx context.Context, shop *purchase.Shop) error {
	if listed, err := shop.Items(ctx, "", 1); err != nil || len(listed) > 0 {
		return err
	}
	funds := purchase.Credit{Currency: purchase.DefaultCurrency, Amount: 1000, Reason: "sample data"}
	if _, err := shop.Submit(ctx, purchase.Request{User: sampleUser, Key: "sample-data", Command: funds}); err != nil {
		return err
	}
	pack := purchase.Goods{Currencies: map[purchase.Currency]purchase.Amount{"gems": 20}, Items: map[purchase.ItemID]purchase.Quantity{"potion": 5, "sword": 1}}
	price, once := func(gold purchase.Amount) *purchase.Amount { return &gold }, new(purchase.Quantity(1))
	_, err := shop.EditCatalogue(ctx,
		purchase.Edit{Item: "potion", Terms: purchase.Terms{Name: "Healing potion", Price: price(10)}},
		purchase.Edit{Item: "sword", Terms: purchase.Terms{Name: "Iron sword", Price: price(150), PerUserLimit: once}},
		purchase.Edit{Item: "dragon-egg", Terms: purchase.Terms{Name: "Dragon egg", Price: price(500), Stock: new(purchase.Quantity(100))}},
		purchase.Edit{Item: "starter-pack", Terms: purchase.Terms{Name: "Starter pack", Price: price(180), Contents: &pack, PerUserLimit: once}},
	)
	return err
}

func shellQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func (c *devCommand) welcome(out io.Writer, url string) error {
	settings := filepath.Join(c.Dir, "env.sh")
	exports := fmt.Sprintf("export PURCHASED_URL=%s\nexport PURCHASED_OPERATOR_TOKEN=%s\nexport PURCHASED_DATABASE_URL=%s\nexport PURCHASED_AMQP_URL=%s\n",
		shellQuoted(url), shellQuoted(c.OperatorTokens[0]), shellQuoted(c.DatabaseURL), shellQuoted(strings.Join(c.AMQPURLs, ",")))
	if err := errors.Join(os.MkdirAll(c.Dir, 0o711), os.WriteFile(settings, []byte(exports), 0o600)); err != nil {
		return err
	}
	asService, asOperator := shellQuoted("Authorization: Bearer "+c.ServiceTokens[0]), shellQuoted("Authorization: Bearer "+c.OperatorTokens[0])
	_, err := fmt.Fprintf(out, `
purchased is running at %[1]s. Ctrl-C stops it.

Buy a potion (the same key again replays the answer; a new key buys another):

  curl %[1]s/purchase -H %[2]s -H 'Idempotency-Key: %[6]s' -d '{"user_id":"%[4]s","item_id":"potion"}'

See what came of it:

  curl -H %[2]s '%[1]s/users/%[4]s/{wallet,inventory,mail}'
  curl -H %[3]s %[1]s/sales

Console: %[1]s/console (sign in with %[7]s)
For the other commands, in another shell: . %[5]s

`, url, asService, asOperator, sampleUser, shellQuoted(settings), strings.ToLower(rand.Text()[:8]), c.OperatorTokens[0])
	return err
}
