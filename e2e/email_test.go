package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/outbox"
)

// An emailShop sells a free potion, and alice has an address.
type emailShop struct {
	*harness.Instance
	t      *testing.T
	system *harness.System
	server *mailServer
}

func startEmailShop(t *testing.T, scheme string, env ...string) emailShop {
	t.Helper()
	s := emailShop{t: t, system: harness.New(t), server: startMailServer(t, scheme == "smtps")}
	s.Instance = s.system.StartWith(env, s.server.flag(scheme))
	s.PutItem("potion", 0)
	s.setAddress("alice@example.com")
	t.Cleanup(func() { assert.NotContains(t, s.Log(), smtpPassword) })
	return s
}

func (s emailShop) setAddress(address any) {
	s.t.Helper()
	s.Put("/users/alice/contact", harness.Object{"email": address}).Expect(http.StatusOK)
}

func (s emailShop) buy() string {
	s.t.Helper()
	return s.Buy("alice", "potion").Expect(http.StatusCreated).Text("purchase_id")
}

func (s emailShop) await(rows string, count int) {
	s.t.Helper()
	harness.Await(s.t, rows, func() bool { return s.system.Count(`SELECT count(*) FROM `+rows) == count })
}

// drained returns all mail once this many events are dealt with.
func (s emailShop) drained(events int) []receivedMail {
	s.t.Helper()
	s.await(`outbox_handled WHERE consumer = 'email'`, events)
	s.await(`outbox_jobs`, 0)
	return s.server.mails()
}

func (s emailShop) emailEffect(purchaseID string) outbox.Effect {
	s.t.Helper()
	var trail outbox.Journey
	s.Get("/purchases/" + purchaseID + "/trail").Decode(&trail)
	at := slices.IndexFunc(trail.Effects, func(e outbox.Effect) bool { return e.Consumer == "email" })
	require.NotEqual(s.t, -1, at, "%+v", trail)
	return trail.Effects[at]
}

func TestEmailReceiptsGoToUsersWithAnAddress(t *testing.T) {
	t.Parallel()
	shop := startEmailShop(t, "smtps")
	const name = "Élixir\r\nBcc: eve@example.com\r\n.\r\n"
	shop.PutItem("potion", 0, harness.Object{"name": name})
	for _, bad := range []any{
		"", "alice", 7, "a@example.com\r\nBcc: eve@example.com", "Eve <eve@example.com>", "a@example.com, b@example.com",
		`"a> b"@example.com`, "=?utf-8?q?x?=@example.com", strings.Repeat("a", 250) + "@example.com",
	} {
		shop.Put("/users/alice/contact", harness.Object{"email": bad}).ExpectProblem(http.StatusBadRequest, "invalid_request")
	}
	shop.Put("/users/alice/contact", "{}").ExpectProblem(http.StatusBadRequest, "invalid_request")

	bobs := shop.Buy("bob", "potion").Expect(http.StatusCreated).Text("purchase_id")
	id := shop.buy()
	mails := shop.drained(2)
	require.Len(t, mails, 1)
	assert.Equal(t, "alice@example.com", mails[0].to)
	assert.Equal(t, "<"+id+"@example.com>", mails[0].header.Get("Message-ID"))
	assert.Empty(t, mails[0].header.Get("Bcc"))
	assert.Contains(t, mails[0].body, "You bought 1 × "+name+" for 0 gold.")
	assert.NotNil(t, shop.emailEffect(id).AppliedAt)
	assert.Equal(t, outbox.Effect{EventID: bobs, Consumer: "email", Place: outbox.Unwanted, Error: "not sent: the user had no address"}, shop.emailEffect(bobs))

	shop.Post("/purchases/"+id+"/refund", "back", harness.Object{"reason": "asked"}).Expect(http.StatusCreated)
	mails = shop.drained(3)
	require.Len(t, mails, 2)
	assert.Equal(t, "Purchase refunded", mails[1].header.Get("Subject"))

	shop.setAddress(nil)
	shop.buy()
	assert.Len(t, shop.drained(4), 2)
}

func TestEmailIsSentOnceDespiteRedeliveryAndCompetition(t *testing.T) {
	t.Parallel()
	const purchases = 30
	shop := startEmailShop(t, "smtp")
	rival := shop.system.Start(shop.server.flag("smtp"), consumersOnly)
	tap := shop.system.NewCrowd().Tap

	shop.server.hold.Lock()
	for range purchases {
		shop.buy()
	}
	harness.Await(t, "both instances are sending", func() bool { return shop.server.held.Load() == 8 })
	shop.system.AwaitEffects() // the slow server delays nothing else
	shop.server.hold.Unlock()
	shop.drained(purchases)

	for _, event := range tap.Events() {
		shop.system.Enqueue("purchased.email", event.Body)
	}
	const dropped = `consumer_duplicates_dropped_total{consumer="email"}`
	harness.Await(t, "the copies are dropped", func() bool { return sumOfSeries(dropped, shop.Instance, rival) >= purchases })
	assert.Len(t, shop.drained(purchases), purchases)
}

func TestEmailIsRepeatedOnlyWhenTheFinalDotGoesUnanswered(t *testing.T) {
	t.Parallel()
	shop := startEmailShop(t, "smtp")
	shop.server.dropAtQuit.Store(true)
	shop.buy()
	harness.Await(t, "QUIT is dropped", func() bool { return shop.server.droppedAtQuit.Load() > 0 })
	shop.server.dropAtQuit.Store(false)
	require.Len(t, shop.drained(1), 1)

	shop.server.dropAfterDot.Store(true)
	shop.buy()
	shop.await(`outbox_jobs WHERE attempts = 1`, 1)
	shop.system.Exec(`UPDATE outbox_jobs SET due_at = now() WHERE lease_id IS NULL`)
	mails := shop.drained(2)
	require.Len(t, mails, 3)
	assert.Equal(t, mails[1], mails[2])
}

func TestEmailOutagesSpendNoAttempts(t *testing.T) {
	t.Parallel()
	shop := startEmailShop(t, "smtp")
	shop.server.down.Store(true)
	shop.server.refuseSignIn.Store(true)
	shop.buy()
	shop.await(`outbox_jobs WHERE last_error LIKE 'connect%' AND attempts = 0`, 1)
	shop.server.down.Store(false)
	shop.await(`outbox_jobs WHERE last_error LIKE '%answered 535%' AND attempts = 0`, 1)
	harness.Await(t, "the wait shows", func() bool { return shop.Metric("email_lag_seconds") > 0 })
	shop.server.refuseSignIn.Store(false)
	assert.Len(t, shop.drained(1), 1)

	require.Zero(t, shop.Stop())
	untrusting, _, _ := strings.Cut(shop.server.flag("smtp"), "&ca=")
	shop.Instance = shop.system.Start(untrusting)
	withdrawn := shop.buy()
	shop.await(`outbox_jobs WHERE last_error LIKE '%certificate%' AND attempts = 0`, 1)
	shop.setAddress(nil)
	assert.Len(t, shop.drained(2), 1)
	assert.Nil(t, shop.emailEffect(withdrawn).AppliedAt)
}

func TestRefusedEmailIsADeadLetterThatRedriveSends(t *testing.T) {
	t.Parallel()
	shop := startEmailShop(t, "smtp")
	shop.server.replies.Store("alice@example.com", &smtp.SMTPError{Code: 452, Message: "mailbox full"})
	shop.server.replies.Store("typo@example.com", &smtp.SMTPError{Code: 550, Message: "no such user"})
	id := shop.buy()
	shop.await(`outbox_jobs WHERE attempts = 1 AND due_at > accepted_at + '4 s'`, 1)
	assert.Contains(t, shop.emailEffect(id).Error, "waiting to be sent: RCPT TO: 452")
	harness.Await(t, "one attempt is left", func() bool {
		return shop.system.Count(`
			WITH aged AS (UPDATE outbox_jobs SET attempts = 17, due_at = now() WHERE lease_id IS NULL RETURNING 1)
			SELECT count(*) FROM aged`) == 1
	})
	shop.await(`outbox_parked WHERE last_error LIKE 'gave up after 18 attempts%mailbox full%'`, 1)

	shop.setAddress("typo@example.com")
	shop.Post("/outbox/dead/all/redrive", "", nil).Expect(http.StatusOK)
	shop.await(`outbox_parked WHERE NOT redriven AND last_error LIKE 'RCPT TO: 550%'`, 1)
	assert.Contains(t, shop.Run("outbox", "dead").Stdout, "no such user")
	assert.Contains(t, shop.emailEffect(id).Error, "no such user")

	shop.setAddress("right@example.com")
	shop.Post("/outbox/dead/all/redrive", "", nil).Expect(http.StatusOK)
	mails := shop.drained(1)
	require.Len(t, mails, 1)
	assert.Equal(t, "right@example.com", mails[0].to)
	shop.await(`outbox_parked`, 0)
}

func TestSkippedEmailStaysSkippedInTheTrail(t *testing.T) {
	t.Parallel()
	shop := startEmailShop(t, "smtp")
	shop.server.replies.Store("alice@example.com", &smtp.SMTPError{Code: 550, Message: "no such user"})
	id := shop.buy()
	shop.await(`outbox_parked`, 1)
	shop.Post("/outbox/dead/all/skip", "", harness.Object{"reason": "she has left"}).Expect(http.StatusOK)
	effect := shop.emailEffect(id)
	assert.Equal(t, outbox.Abandoned, effect.Place)
	assert.Equal(t, "she has left", effect.SkipReason)
	assert.Nil(t, effect.AppliedAt)
}

func TestEmailSenderThatLostItsLeaseChangesNothing(t *testing.T) {
	t.Parallel()
	shop := startEmailShop(t, "smtp")
	shop.server.replies.Store("alice@example.com", &smtp.SMTPError{Code: 550, Message: "no such user"})
	shop.server.hold.Lock()
	shop.buy()
	shop.await(`outbox_jobs WHERE lease_id IS NOT NULL`, 1)
	shop.system.Exec(`UPDATE outbox_jobs SET lease_id = 0`)
	shop.server.hold.Unlock()
	harness.Await(t, "the try ends", func() bool { return shop.Metric(`email_tries_total{outcome="failed"}`) == 1 })
	assert.Zero(t, shop.system.Count(`SELECT count(*) FROM outbox_parked`))

	shop.server.replies.Clear()
	shop.system.Exec(`UPDATE outbox_jobs SET due_at = now()`) // the other lease runs out
	assert.Len(t, shop.drained(1), 1)
}
