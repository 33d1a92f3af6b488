//go:build mailpit

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

// A mailpit is the real program on 127.0.0.1. It wants TLS and a password, and relays nothing.
type mailpit struct {
	*harness.Client
	smtpFlag string
}

func startMailpit(t *testing.T, scheme string, flags ...string) mailpit {
	t.Helper()
	dir := t.TempDir()
	write := func(name string, data []byte) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		return filepath.Join(dir, name)
	}
	issuer := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	certificate := write("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}))

	web, smtp := unusedAddress(t), unusedAddress(t)
	server := exec.CommandContext(t.Context(), "mailpit", append(flags,
		"--listen", web, "--smtp", smtp, "--database", filepath.Join(dir, "mail.db"), "--disable-version-check", "--smtp-disable-rdns",
		"--smtp-tls-cert", certificate, "--smtp-tls-key", write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
		"--smtp-auth-file", write("accounts", []byte("shop:"+smtpPassword)))...)
	server.Env = []string{} // a developer's MP_ variables could name a real relay
	server.Stdout, server.Stderr = t.Output(), t.Output()
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the test's context kills it

	m := mailpit{harness.NewClient(t, "http://"+web),
		"--smtp-url=" + scheme + "://shop:" + smtpPassword + "@" + smtp + "?from=상점%20<shop@example.com>&ca=" + certificate}
	m.Token, m.Unchecked = "", true
	harness.Await(t, "Mailpit is ready", func() bool {
		answer, err := m.Try(t.Context(), harness.Call{Method: http.MethodGet, Path: "/readyz"})
		return err == nil && answer.Status == http.StatusOK
	})
	return m
}

func unusedAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// A pitMessage is an e-mail as Mailpit has parsed it.
type pitMessage struct {
	ID, MessageID, Subject, Text, Username string
	From                                   struct{ Name, Address string }
	To, Bcc                                []struct{ Address string }
}

// await returns the one message with this Message-ID.
func (m mailpit) await(t *testing.T, eventID string) (message pitMessage) {
	t.Helper()
	var list struct{ Messages []pitMessage }
	harness.Await(t, "Mailpit has the receipt", func() bool {
		m.Get("/api/v1/messages").Expect(http.StatusOK).Decode(&list)
		list.Messages = slices.DeleteFunc(list.Messages, func(listed pitMessage) bool { return listed.MessageID != eventID+"@example.com" })
		return len(list.Messages) > 0
	})
	require.Len(t, list.Messages, 1)
	m.Get("/api/v1/message/" + list.Messages[0].ID).Expect(http.StatusOK).Decode(&message)
	return message
}

func TestMailpitReadsReceiptsAsTheyWereMeant(t *testing.T) {
	t.Parallel()
	for scheme, flag := range map[string]string{"smtp": "--smtp-require-starttls", "smtps": "--smtp-require-tls"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			pit := startMailpit(t, scheme, flag)
			shop := harness.New(t).Start(pit.smtpFlag)
			name := "물약 " + strings.Repeat("é", 60) + "\r\n.\r\nBcc: eve@example.com"
			shop.PutItem("potion", 0, harness.Object{"name": name})
			shop.Put("/users/kim/contact", harness.Object{"email": "kim@한글.example"}).Expect(http.StatusOK)

			id := shop.Buy("kim", "potion").Expect(http.StatusCreated).Text("purchase_id")
			receipt := pit.await(t, id)
			assert.Equal(t, "shop", receipt.Username)
			assert.Equal(t, "상점", receipt.From.Name)
			assert.Equal(t, []struct{ Address string }{{"kim@xn--bj0bj06e.example"}}, receipt.To)
			assert.Empty(t, receipt.Bcc)
			assert.Equal(t, "Purchase complete", receipt.Subject)
			assert.Contains(t, receipt.Text, name)

			refund := shop.Post("/purchases/"+id+"/refund", "back", harness.Object{"reason": "asked"}).Expect(http.StatusCreated)
			assert.Equal(t, "Purchase refunded", pit.await(t, refund.Text("refund_id")).Subject)
		})
	}
}

func TestMailpitsRefusalIsADeadLetterThatRedriveSends(t *testing.T) {
	t.Parallel()
	pit := startMailpit(t, "smtp", "--smtp-require-starttls", "--smtp-allowed-recipients", `@example\.com$`)
	shop := harness.New(t).Start(pit.smtpFlag)
	shop.PutItem("potion", 0)
	shop.Put("/users/kim/contact", harness.Object{"email": "kim@typo.example"}).Expect(http.StatusOK)
	id := shop.Buy("kim", "potion").Expect(http.StatusCreated).Text("purchase_id")
	harness.Await(t, "the receipt is dead", func() bool { return strings.Contains(shop.Get("/outbox/dead").Body, "RCPT TO: 550") })

	shop.Put("/users/kim/contact", harness.Object{"email": "kim@example.com"}).Expect(http.StatusOK)
	shop.Post("/outbox/dead/all/redrive", "", nil).Expect(http.StatusOK)
	assert.Equal(t, "kim@example.com", pit.await(t, id).To[0].Address)
}
