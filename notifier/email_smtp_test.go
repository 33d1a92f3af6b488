package notifier

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/outbox"
)

// A fakeRelay is an SMTP server that can verify only PLAIN and LOGIN, whatever it offers.
type fakeRelay struct {
	mechanisms     []string
	offersUTF8     bool
	atRcpt, atData error

	mu  sync.Mutex
	got relayedMail
}

type relayedMail struct {
	ehlo, from, to, toHeader, messageID string
	utf8                                bool
}

// deliver sends one receipt through the relay. Options are those of the URL.
func (r *fakeRelay) deliver(t *testing.T, options string, to Address) (EmailOutcome, relayedMail, error) {
	t.Helper()
	issuer := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	issuer.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}), 0o600))
	relay := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
		r.note(func() { r.got.ehlo = conn.Hostname() })
		return r, nil
	}))
	relay.TLSConfig, relay.EnableSMTPUTF8 = &tls.Config{Certificates: issuer.TLS.Certificates}, r.offersUTF8
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = relay.Serve(listener) }()
	defer relay.Close()

	account := ""
	if r.mechanisms != nil {
		account = "shop:secret@"
	}
	server, err := ParseSMTPURL("smtp://" + account + listener.Addr().String() + "?ca=" + ca + "&" + options)
	require.NoError(t, err)
	session := smtpSession{server: server}
	defer session.quit()
	outcome, err := session.send(t.Context(), to, outbox.Event{ID: relayedID, Time: time.Now()}, mailText{"Purchase complete", "You bought tea."})
	r.mu.Lock()
	defer r.mu.Unlock()
	return outcome, r.got, err
}

const (
	relayedID = "01900000-0000-7000-8000-000000000001"
	fromShop  = "from=shop@example.com"
)

func (r *fakeRelay) note(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *fakeRelay) AuthMechanisms() []string { return r.mechanisms }

func (r *fakeRelay) Auth(mechanism string) (sasl.Server, error) {
	switch mechanism {
	case sasl.Plain:
		return sasl.NewPlainServer(func(_, user, password string) error { return checkAccount(user, password) }), nil
	case sasl.Login:
		return &loginServer{}, nil
	}
	return nil, &smtp.SMTPError{Code: 535, Message: "authentication failure"}
}

func checkAccount(user, password string) error {
	if user != "shop" || password != "secret" {
		return smtp.ErrAuthFailed
	}
	return nil
}

type loginServer struct{ answers []string }

func (l *loginServer) Next(response []byte) (challenge []byte, done bool, err error) {
	if l.answers = append(l.answers, string(response)); len(l.answers) < 3 {
		return []byte([]string{"Username:", "Password:"}[len(l.answers)-1]), false, nil
	}
	return nil, true, checkAccount(l.answers[1], l.answers[2])
}

func (r *fakeRelay) Mail(from string, options *smtp.MailOptions) error {
	r.note(func() { r.got.from, r.got.utf8 = from, options.UTF8 })
	return nil
}

func (r *fakeRelay) Rcpt(to string, _ *smtp.RcptOptions) error {
	r.note(func() { r.got.to = to })
	return r.atRcpt
}

func (r *fakeRelay) Data(data io.Reader) error {
	message, err := mail.ReadMessage(data)
	if err != nil {
		return err
	}
	r.note(func() { r.got.toHeader, r.got.messageID = message.Header.Get("To"), message.Header.Get("Message-ID") })
	return r.atData
}

func (r *fakeRelay) Reset()        {}
func (r *fakeRelay) Logout() error { return nil }

func TestSignInPrefersPlainAndLogin(t *testing.T) {
	t.Parallel()
	for _, offered := range [][]string{{"CRAM-MD5", "PLAIN"}, {"NTLM", "SCRAM-SHA-256", "LOGIN"}} {
		outcome, _, err := (&fakeRelay{mechanisms: offered}).deliver(t, fromShop, "kim@example.com")
		assert.Equal(t, EmailSent, outcome, "%v: %v", offered, err)
	}
	for offered, cause := range map[string]string{"CRAM-MD5": "answered 535", "GSSAPI": "GSSAPI"} {
		outcome, _, err := (&fakeRelay{mechanisms: []string{offered}}).deliver(t, fromShop, "kim@example.com")
		assert.Equal(t, EmailPostponed, outcome)
		assert.ErrorContains(t, err, cause)
	}
}

func TestOnlyARefusalOfTheRecipientOrMessageFailsAReceipt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		afterDot bool
		code     int
		text     string
		want     EmailOutcome
	}{
		{false, 553, "5.7.1 <shop@example.com>: Sender address rejected: not owned by user shop", EmailPostponed},
		{false, 550, "5.1.0 <shop@example.com>: Sender address rejected: User unknown in local recipient table", EmailPostponed},
		{false, 450, "4.1.8 <shop@example.com>: Domain not found", EmailPostponed},
		{false, 504, "5.5.2 <box>: Helo command rejected: need fully-qualified hostname", EmailPostponed},
		{false, 554, "5.7.1 <kim@example.com>: Relay access denied", EmailPostponed},
		{false, 554, "5.7.1 Service unavailable", EmailPostponed},
		{false, 550, "relay not permitted", EmailPostponed},
		{false, 550, "Sender verify failed", EmailPostponed},
		{true, 550, "5.7.60 Client does not have permissions to send as this sender", EmailPostponed},
		{true, 554, "5.7.1 Rejected as spam", EmailDeferred},
		{false, 450, "4.7.1 <kim@example.com>: Recipient address rejected: Greylisted", EmailDeferred},
		{false, 452, "4.2.2 Mailbox full", EmailDeferred},
		{false, 550, "5.1.1 <kim@example.com>: Recipient address rejected: User unknown in relay recipient table", EmailFailed},
		{false, 554, "5.7.1 <kim@example.com>: Recipient address rejected: Access denied", EmailFailed},
		{false, 550, "<sender@relay.example.com> is unknown here", EmailFailed},
		{true, 552, "5.3.4 Message too big", EmailFailed},
	} {
		refusal := &smtp.SMTPError{Code: c.code, EnhancedCode: smtp.NoEnhancedCode, Message: c.text}
		relay := &fakeRelay{atRcpt: refusal}
		if c.afterDot {
			relay = &fakeRelay{atData: refusal}
		}
		outcome, _, err := relay.deliver(t, fromShop, "kim@example.com")
		assert.Equal(t, c.want, outcome, c.text)
		assert.ErrorContains(t, err, c.text)
	}
}

func TestEHLONameIsTheSendersDomainUnlessSet(t *testing.T) {
	t.Parallel()
	for options, want := range map[string]string{
		fromShop:                           "example.com",
		"from=shop@한글.example":             "xn--bj0bj06e.example",
		fromShop + "&ehlo=out.example.net": "out.example.net",
		fromShop + "&ehlo=[192.0.2.1]":     "[192.0.2.1]",
	} {
		_, got, err := new(fakeRelay).deliver(t, options, "kim@example.com")
		require.NoError(t, err)
		assert.Equal(t, want, got.ehlo)
	}
}

func TestSMTPUTF8IsAskedForOnlyWhereNothingElseWillDo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		from, to         string
		offered          bool
		want             EmailOutcome
		wantFrom, wantTo string
		asked            bool
	}{
		{"shop@example.com", "kim@example.com", true, EmailSent, "shop@example.com", "kim@example.com", false},
		{"shop@example.com", "kim@한글.example", false, EmailSent, "shop@example.com", "kim@xn--bj0bj06e.example", false},
		{"상점%20<shop@한글.example>", "Kim@Bücher.example", true, EmailSent, "shop@xn--bj0bj06e.example", "Kim@xn--bcher-kva.example", false},
		{"shop@example.com", "김@example.com", true, EmailSent, "shop@example.com", "김@example.com", true},
		{from: "shop@example.com", to: "김@example.com", want: EmailFailed},
		{from: "shop@example.com", to: "kim@한_글.example", want: EmailFailed},
		{from: "상점@example.com", to: "kim@example.com", want: EmailPostponed},
	} {
		outcome, got, err := (&fakeRelay{offersUTF8: c.offered}).deliver(t, "from="+c.from, Address(c.to))
		assert.Equal(t, c.want, outcome, "%s to %s: %v", c.from, c.to, err)
		assert.Equal(t, []any{c.wantFrom, c.wantTo, c.asked}, []any{got.from, got.to, got.utf8})
		if outcome == EmailSent && !c.asked {
			assert.Equal(t, "<"+c.wantTo+">", got.toHeader)
			assert.Regexp(t, `^[[:ascii:]]+$`, got.messageID)
		}
	}
}
