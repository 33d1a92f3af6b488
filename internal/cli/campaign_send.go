package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/campaign/roster"
)

type campaignSendCommand struct {
	oneCampaign
	Recipients     string            `required:"" xor:"list" placeholder:"FILE" help:"CSV or TSV with a user_id column; - is standard input."`
	AllPlayers     bool              `required:"" xor:"list" help:"Send to every player that the shop knows now, instead of a file's."`
	Column         string            `help:"The heading of the ids, if it is not a spelling of user_id."`
	Encoding       string            `placeholder:"NAME" help:"The file's encoding, if it is not UTF-8, such as euc-kr."`
	Subject        string            `required:"" help:"The mail's subject."`
	Body           string            `required:"" help:"The mail's text."`
	Currency       []string          `sep:"none" placeholder:"NAME=AMOUNT" help:"Money for each recipient, such as gold=100. Can be repeated."`
	Item           []string          `sep:"none" placeholder:"ID=QUANTITY" help:"Goods for each recipient, such as potion=2. Can be repeated."`
	CurrencyColumn []string          `sep:"none" placeholder:"NAME[=HEADING]" help:"Money whose amount each row of the file gives, such as gold=Refund. Can be repeated."`
	ItemColumn     []string          `sep:"none" placeholder:"ID[=HEADING]" help:"Goods whose quantity each row of the file gives. Can be repeated."`
	NoReward       bool              `help:"Send only the mail."`
	StartsAt       *time.Time        `placeholder:"TIME" help:"When delivery begins, such as 2027-01-31T18:00:00+09:00."`
	Delivery       campaign.Delivery `enum:"grant,claim" default:"grant" help:"grant pays with the mail; claim pays when the player claims it."`
	ExpiresAt      *time.Time        `placeholder:"TIME" help:"When claiming ends, such as 2027-01-31T18:00:00Z."`
	PublishEvents  bool              `help:"Publish a reward.granted event for each payment."`
	Yes            bool              `short:"y" help:"Start without asking."`
	AllowNewUsers  bool              `help:"Also pay ids that the shop has never seen. --yes alone does not."`
	DryRun         bool              `help:"Stop after the preview. The campaign stays a draft."`
}

// sendReport is what send prints as JSON.
type sendReport struct {
	campaign.Campaign
	Preview preview `json:"preview"`
}

func (c *campaignSendCommand) Run(ctx context.Context, env *Env) error {
	report, err := c.prepare(ctx, env)
	if err != nil {
		return err
	}
	talk := env.Stdout
	if c.JSON {
		talk = env.Stderr
	}
	report.Preview.print(talk, &report.Campaign)
	if !c.DryRun {
		if report.Campaign, err = c.launch(ctx, env, &report.Campaign, report.Preview.NeverSeen); err != nil {
			return err
		}
		if report.Campaign, err = c.follow(ctx, env, report.Campaign); err != nil {
			return err
		}
	}
	err = c.report(env, report, func(out io.Writer) { printProgress(out, &report.Campaign) })
	switch {
	case err != nil || c.DryRun || report.State == campaign.Scheduled:
		return err
	case report.State != campaign.Done:
		return fmt.Errorf("the campaign is %s", report.State)
	case report.Failed > 0:
		return errors.New("some recipients were not paid; see `purchased campaign failures`, then run this command again to retry them")
	}
	return nil
}

// prepare makes the draft match the command line, whatever an earlier run left
// in it. If the campaign has started, the service checks that nothing differs.
func (c *campaignSendCommand) prepare(ctx context.Context, env *Env) (report sendReport, err error) {
	content, err := c.content()
	if err != nil {
		return report, err
	}
	file, err := c.open(env)
	if err != nil {
		return report, err
	}
	defer func() { _ = file.Close() }()

	if err := c.call(ctx, http.MethodPut, c.path(), content, &report.Campaign); err != nil {
		return report, err
	}
	var upload campaign.Upload
	parameters := url.Values{"replace": {"true"}, "column": {c.Column}, "encoding": {c.Encoding}, "all_players": {strconv.FormatBool(c.AllPlayers)}}
	if err := c.send(ctx, http.MethodPost, c.path()+"/recipients?"+parameters.Encode(), file, &upload); err != nil {
		return report, fmt.Errorf("%s: %w", cmp.Or(c.Recipients, "--all-players"), err)
	}
	if report.Campaign, err = c.get(ctx); err != nil {
		return report, err
	}
	if !report.Equal(&content) || upload.Version != report.Version {
		return report, errDraftChanged
	}
	report.Preview, err = c.preview(ctx, &report.Campaign, upload)
	return report, err
}

var errDraftChanged = errors.New("somebody else changed the draft meanwhile, so it was not started; run this command again")

func (c *campaignSendCommand) open(env *Env) (io.ReadCloser, error) {
	if c.AllPlayers {
		return http.NoBody, nil
	}
	if c.Recipients == "-" {
		return io.NopCloser(env.Stdin), nil
	}
	switch info, err := os.Stat(c.Recipients); {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a directory; --recipients takes a CSV or TSV file", c.Recipients)
	case info.Size() > roster.MaxBytes:
		return nil, fmt.Errorf("%s is over the limit of 1 GiB", c.Recipients)
	}
	return os.Open(c.Recipients)
}

// launch does, once confirmed, what the campaign needs to get on from its state.
func (c *campaignSendCommand) launch(ctx context.Context, env *Env, seen *campaign.Campaign, newUsers int64) (campaign.Campaign, error) {
	var question, action string
	start := fmt.Sprintf("start?version=%d&allow_new_users=%t", seen.Version, newUsers > 0)
	switch {
	case newUsers > 0 && !c.AllowNewUsers && (c.Yes || !isTerminal(env.Stdin)):
		return *seen, fmt.Errorf("nothing was sent: the shop has never seen %d of the ids. Correct the file, or if they are players, add --allow-new-users to --yes", newUsers)
	case newUsers > 0:
		question, action = fmt.Sprintf("Send to %d ids, including the %d never seen before?", seen.Recipients, newUsers), start
	case seen.State == campaign.Draft:
		question, action = fmt.Sprintf("Send to %d players?", seen.Recipients), start
	case seen.State == campaign.Paused:
		question, action = "The campaign is paused. Resume it?", "start"
	case seen.State == campaign.Done && seen.Failed > 0:
		question, action = fmt.Sprintf("Retry the %d who failed?", seen.Failed), "retry"
	default:
		return *seen, nil
	}
	if err := c.confirm(ctx, env, question); err != nil {
		return *seen, err
	}
	return c.steer(ctx, action)
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

func (c *campaignSendCommand) confirm(ctx context.Context, env *Env, question string) error {
	if c.Yes {
		return nil
	}
	if !isTerminal(env.Stdin) {
		return errors.New("nothing was sent: there is no terminal to ask on; add --yes to go ahead")
	}
	fmt.Fprintf(env.Stderr, "%s [y/N] ", question)
	answered := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(env.Stdin).ReadString('\n') // no answer is a no
		answered <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answered:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was sent")
}
