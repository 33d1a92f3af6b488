//go:build browser

package console_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/testenv"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser fails its test on any script error or breach of the content security policy.
func newBrowser(t *testing.T) browser {
	program, err := exec.LookPath("chromium")
	require.NoError(t, err, "install it with scripts/install.sh chromium")
	ctx, cancel := context.WithTimeout(context.Background(), 3*harness.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	messages, drained := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(drained)
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security") {
				t.Errorf("the browser complained: %v", message)
			}
		}
	}()
	t.Cleanup(func() {
		cancel()
		<-drained
	})
	return browser{t, ctx}
}

func evaluate[T any](b browser, script string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(script, args...)))
	require.NoError(b.t, err)
	return value
}

// load runs steps that lead to another page.
func (b browser) load(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, steps...)
	require.NoError(b.t, err)
}

// click finds and clicks in one step, as a live page may be redrawn between two.
func (b browser) click(label string) {
	b.t.Helper()
	b.load(chromedp.Func(func(context.Context, *chromedp.Target) error {
		evaluate[bool](b, `[...document.querySelectorAll("a, button")].find((control) => control.innerText === %q).click(), true`, label)
		return nil
	}))
}

func (b browser) enter(field, text string) {
	b.t.Helper()
	evaluate[string](b, `document.querySelector("[name=%s]").value = ""`, field)
	b.load(chromedp.SendKeys(chromedp.CSS("[name="+field+"]"), text+"\r"))
}

func (b browser) await(text string) {
	b.t.Helper()
	harness.Await(b.t, "the page says "+text, func() bool { return strings.Contains(evaluate[string](b, `document.body.innerText`), text) })
}

// look waits for the text, checks that the page fits narrow and wide windows, and saves screenshots.
func (b browser) look(name, text string) {
	b.t.Helper()
	b.await(text)
	dir := filepath.Join(harness.Root(), "bin", "screenshots")
	require.NoError(b.t, os.MkdirAll(dir, 0o755))
	for _, view := range []struct {
		scheme string
		width  int64
	}{{"dark", 375}, {"light", 1240}} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.scheme}},
		})
		require.NoError(b.t, err)
		require.NoError(b.t, chromedp.Do(b.ctx, chromedp.EmulateViewport(view.width, 600)))
		assert.LessOrEqual(b.t, evaluate[int64](b, `document.documentElement.scrollWidth`), view.width, name)
		png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		require.NoError(b.t, err)
		require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+"-"+view.scheme+".png"), png, 0o644))
	}
	assert.Zero(b.t, evaluate[int](b, `document.querySelectorAll("[onerror]").length`), name)
}

func TestBrowserSupportAndOutage(t *testing.T) {
	system := harness.New(t)
	broker := testenv.NewProxy(t, system.AMQPURL)
	shop := system.Start("--amqp-url", broker.URL())
	shop.PutItem("potion", 10)
	shop.Do(harness.Purchase(markup, "potion", "early")).Expect(http.StatusConflict)
	shop.Credit(markup, 1000)
	var id string
	for range 21 {
		id = shop.Buy(markup, "potion").Expect(http.StatusCreated).Text("purchase_id")
	}
	shop.Post("/purchases/"+id+"/refund", "refund", harness.Object{"reason": "Bought by mistake"}).Expect(http.StatusCreated)
	system.AwaitEffects()

	b := newBrowser(t)
	b.load(chromedp.Navigate(shop.URL + "/console/sales"))
	b.enter("token", "wrong")
	b.look("sign-in", "That is not an operator token")
	b.enter("token", harness.OperatorToken)
	b.look("sales", "21 bought, 1 refunded")
	assert.Empty(t, evaluate[string](b, `document.cookie`))
	b.enter("item", "sword")
	b.await("No sales on these days")

	b.enter("q", id)
	b.look("refund", "Refunded: the money went back")
	b.click(markup)
	b.look("user", "User "+markup)
	b.click("Next page →")
	b.await("+1,000 gold")
	b.click("purchase")
	b.await("Paid, and the goods were granted. The mail and the counters followed.")
	b.enter("q", markup+" early")
	b.look("search", "Refused with insufficient_funds")

	b.click("Overview")
	b.await("The outbox is keeping up")
	broker.Refuse()
	broker.Cut()
	shop.Do(harness.Purchase(markup, "potion", "late")).Expect(http.StatusCreated)
	b.look("outage", "The broker may be away")
	b.enter("q", markup+" late")
	b.look("purchase", "Mail not yet delivered")
	b.click("Overview")
	broker.Accept()
	b.await("The outbox is keeping up")

	b.click("Sign out")
	b.load(chromedp.Navigate(shop.URL + "/console"))
	b.enter("token", harness.OperatorToken)
	shop.Kill()
	b.await("This page has stopped updating")
}

func TestBrowserDeadLettersAndCampaigns(t *testing.T) {
	system := harness.New(t)
	shop := system.Start("--roles", "api") // nothing is delivered until a second instance starts
	for _, user := range []string{markup, "alice", "bob"} {
		addDeadLetter(system, user, "the broker refused the message: no queue is bound to reward.granted")
	}
	shop.Post(addCampaign(shop, "apology", "Sorry for the downtime", "alice\nbob\n")+"/start?allow_new_users=true", "", nil).Expect(http.StatusOK)
	addCampaign(shop, "winter "+markup, "A gift for the winter", "alice\n")

	b := newBrowser(t)
	b.load(chromedp.Navigate(shop.URL + "/console/dead"))
	b.enter("token", harness.OperatorToken)
	b.click("Skip")
	b.look("skip", "Skip this dead letter?")
	b.click("Go back")
	assert.Equal(t, "3", shop.Get("/outbox").Text("dead"))
	b.click("Skip")
	b.enter("reason", "Nobody listens for it")
	b.look("dead", "Nobody listens for it")
	b.click("Redrive")
	b.click("Redrive")
	assert.Equal(t, "1", shop.Get("/outbox").Text("dead"))
	b.click("Redrive all")
	b.click("Redrive")
	b.await("No dead letters")
	assert.Equal(t, "2", shop.Get("/outbox").Text("pending"))

	b.click("Campaigns")
	b.click("Pause")
	b.look("campaigns", "0 of 2 delivered")
	assert.Equal(t, "paused", shop.Get("/campaigns/apology").Text("state"))
	b.click("Resume")
	system.Start()
	b.await("2 of 2 delivered")
	b.click("Cancel")
	b.look("cancel", "A gift for the winter")
	b.click("Cancel the campaign")
	b.await("cancelled")
}
