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
	"github.com/chromedp/cdproto/input"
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

// look waits for the text, checks that the page fits narrow and wide windows and is legible, and saves screenshots.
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
		assert.Empty(b.t, evaluate[[]string](b, faintTextScript), "%s, %s", name, view.scheme)
		png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		require.NoError(b.t, err)
		require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+"-"+view.scheme+".png"), png, 0o644))
	}
	assert.Zero(b.t, evaluate[int](b, `document.querySelectorAll("[onerror]").length`), name)
}

// faintTextScript lists the text whose contrast is below WCAG AA's 4.5 to 1.
const faintTextScript = `(() => {
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
	const luminance = (layers) => {
		for (const colour of layers) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => c / 255).map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const behind = (e) => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
	return [...document.querySelectorAll("body *")].filter((e) => {
		if (!e.checkVisibility() || ![...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim())) return false;
		const ratio = luminance(behind(e)) / luminance([getComputedStyle(e).color]);
		return Math.max(ratio, 1 / ratio) < 4.5;
	}).map((e) => e.textContent);
})()`

const (
	longName = "전설의 용사가 남긴 아주 길고 긴 이름의 불꽃 대검 (한정판) of the Everlasting Dawn"
	longUser = "플레이어-0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
)

// The steps are those of docs/console.md.
func TestBrowserSettlesAnOvercharge(t *testing.T) {
	system := harness.New(t)
	shop := system.Start()
	game := shop.With(harness.ServiceToken)
	shop.PutItem("potion", 10, harness.Object{"name": "회복 물약"})
	shop.PutItem("sword", 15000, harness.Object{"name": longName, "stock": 100})
	shop.PutItem(markup, 1, harness.Object{"active": false})
	game.Do(harness.Purchase(longUser, "sword", "early")).Expect(http.StatusConflict)
	game.Credit(longUser, 20000)
	for _, item := range []string{"potion", "sword", "potion"} {
		game.Buy(longUser, item).Expect(http.StatusCreated)
	}
	system.AwaitEffects()

	b := newBrowser(t)
	b.load(chromedp.Navigate(shop.URL + "/console/catalogue"))
	b.enter("token", "wrong")
	b.look("sign-in", "neither a staff token")
	b.enter("token", harness.OperatorToken)
	assert.Empty(t, evaluate[string](b, `document.cookie`))
	b.look("catalogue", "not for sale")
	b.click(longName)
	b.click("Edit")
	b.look("item-edit", "Edit an item")
	b.enter("price", "1500")
	b.look("item", "price: 15000 → 1500")

	b.click("Staff")
	evaluate[bool](b, `document.querySelector("[value=support]").checked = true`)
	b.enter("name", "김민아")
	b.look("staff-token", "is added, as support")
	token := evaluate[string](b, `document.getElementById("token").innerText`)
	b.click("Back to the staff")
	b.look("staff", "김민아")
	b.click("Sign out")

	b.enter("token", token)
	b.enter("q", longUser+", early")
	b.look("search", "Refused with insufficient_funds")
	b.click(longUser)
	b.enter("item", "대검")
	b.click("purchase")
	b.click("Refund")
	b.look("refund", "Give back up to 15,000 gold")
	evaluate[string](b, `document.querySelector("[name='give_back.amount']").value = "13500"`)
	b.enter("reason", "가격 오류: charged ten times the price")
	b.look("purchase", "Paid, and partly refunded")
	assert.EqualValues(t, 18480, game.Gold(longUser))
	assert.EqualValues(t, 1, game.Inventory(longUser)["sword"])

	b.click(longUser)
	b.look("user", "partly refunded")
	b.click("Give or take")
	b.look("adjust", "has 18,480 gold")
	b.click("Log")
	b.look("log", "김민아 refunded "+longUser)
	b.click("Sales")
	b.enter("zone", "Asia/Seoul")
	b.look("sales", "in Asia/Seoul")
}

func TestBrowserOutage(t *testing.T) {
	system := harness.New(t)
	broker := testenv.NewProxy(t, system.AMQPURL)
	shop := system.Start("--amqp-url", broker.URL())
	b := newBrowser(t)
	b.load(chromedp.Navigate(shop.URL + "/console"))
	b.enter("token", harness.OperatorToken)
	b.await("All is well")
	broker.Refuse()
	broker.Cut()
	b.look("outage", "The broker cannot be reached")
	b.click("What to do")
	b.await("An instance cannot connect to RabbitMQ")
	assert.Equal(t, "broker_away", evaluate[string](b, `document.querySelector(":target").innerText`))
	b.click("Manual")
	b.look("manual", "I was overcharged")
	b.click("Overview")
	broker.Accept()
	b.await("All is well")
	shop.Kill()
	b.await("This page has stopped updating")
}

// slowClick holds the mouse down on a button until the page has fetched itself again.
func (b browser) slowClick(label string, meanwhile func()) {
	b.t.Helper()
	at := evaluate[[]float64](b, `((box) => [box.x + box.width / 2, box.y + box.height / 2])(
		[...document.querySelectorAll("button")].find((button) => button.innerText === %q).getBoundingClientRect())`, label)
	mouse := func(event input.DispatchMouseEventType) chromedp.Action[chromedp.Void] {
		return chromedp.MouseEvent(event, at[0], at[1], chromedp.ButtonLeft, chromedp.ClickCount(1))
	}
	require.NoError(b.t, chromedp.Do(b.ctx, mouse(input.DispatchMouseEventTypeMousePressed)))
	meanwhile()
	fetches := func() int {
		return evaluate[int](b, `performance.getEntriesByType("resource").filter((r) => r.initiatorType === "fetch").length`)
	}
	before := fetches()
	harness.Await(b.t, "the page refreshes", func() bool { return fetches() >= before+2 })
	b.load(mouse(input.DispatchMouseEventTypeMouseReleased))
}

func TestBrowserDeadLettersAndCampaigns(t *testing.T) {
	system := harness.New(t)
	shop := system.Start("--roles", "api") // nothing is delivered until a second instance starts
	for _, user := range []string{markup, "alice", "bob"} {
		addDeadLetter(system, user, "the broker refused the message: no queue is bound to reward.granted")
	}
	shop.Credit(longUser, 1<<53-1)
	shop.Post(addCampaign(shop, "apology", "점검 보상: sorry for the downtime", "alice\n"+longUser+"\n")+"/start?allow_new_users=true", "", nil).Expect(http.StatusOK)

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
	b.await("A redriven letter is being tried")
	assert.Equal(t, "3", shop.Get("/outbox").Text("pending"), "two letters and the credit")

	b.click("Campaigns")
	b.slowClick("Pause", func() { addCampaign(shop, "winter "+markup, longName, "alice\n") }) // its row would move the button
	b.click("Campaigns")
	b.look("campaigns", "0 of 2 delivered")
	assert.Equal(t, "paused", shop.Get("/campaigns/apology").Text("state"))
	b.click("Resume")
	system.Start()
	b.look("campaign", "1 of 2 delivered, 1 failed")
	b.click("Cancel")
	b.look("cancel", "점검 보상")
	b.click("Cancel the campaign")
	b.await("operator cancelled the campaign apology")
}
