package e2e

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/require"
)

const smtpPassword = "password-of-the-mail-server"

// A mailServer is a real SMTP server that wants TLS and a password, and fails on request.
type mailServer struct {
	address, caFile string

	down, dropAtQuit, dropAfterDot, refuseSignIn atomic.Bool
	droppedAtQuit, held                          atomic.Int32
	hold                                         sync.RWMutex // lock it to delay every RCPT
	replies                                      sync.Map     // a recipient's *smtp.SMTPError

	mu       sync.Mutex
	received []receivedMail
}

type receivedMail struct {
	to, body string
	header   mail.Header
}

func startMailServer(t *testing.T, implicitTLS bool) *mailServer {
	t.Helper()
	issuer := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	issuer.Close()
	m := &mailServer{caFile: filepath.Join(t.TempDir(), "ca.pem")}
	require.NoError(t, os.WriteFile(m.caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}), 0o600))

	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
		return &mailSession{mailServer: m, conn: conn}, nil
	}))
	server.TLSConfig, server.ErrorLog = &tls.Config{Certificates: issuer.TLS.Certificates}, log.New(io.Discard, "", 0)
	// The transcript shows a command before the server acts on it.
	transcript := &quitDropper{mailServer: m}
	server.Debug = transcript
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	m.address, transcript.Listener = listener.Addr().String(), listener
	if listener = transcript; implicitTLS {
		listener = tls.NewListener(listener, server.TLSConfig)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return m
}

func (m *mailServer) flag(scheme string) string {
	return "--smtp-url=" + scheme + "://shop:" + smtpPassword + "@" + m.address + "?from=shop@example.com&ca=" + m.caFile
}

func (m *mailServer) mails() []receivedMail {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.received)
}

// A quitDropper hangs up on every client when it is down, or sees QUIT and is told to drop.
type quitDropper struct {
	net.Listener
	*mailServer
	conns sync.Map
}

func (q *quitDropper) Accept() (net.Conn, error) {
	for {
		conn, err := q.Listener.Accept()
		if err != nil || !q.down.Load() {
			q.conns.Store(conn, nil)
			return conn, err
		}
		_ = conn.Close()
	}
}

func (q *quitDropper) Write(line []byte) (int, error) {
	if bytes.HasPrefix(line, []byte("QUIT")) && q.dropAtQuit.Load() {
		for conn := range q.conns.Range {
			_ = conn.(net.Conn).Close()
		}
		q.droppedAtQuit.Add(1)
	}
	return len(line), nil
}

type mailSession struct {
	*mailServer
	conn     *smtp.Conn
	signedIn bool
	to       string
}

func (s *mailSession) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, _, password string) error {
		if s.signedIn = password == smtpPassword && !s.refuseSignIn.Load(); !s.signedIn {
			return &smtp.SMTPError{Code: 535, Message: "wrong password " + password}
		}
		return nil
	}), nil
}

func (s *mailSession) Mail(string, *smtp.MailOptions) error {
	if !s.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.held.Add(1)
	s.hold.RLock()
	defer s.hold.RUnlock()
	s.held.Add(-1)
	if reply, refused := s.replies.Load(to); refused {
		return reply.(error)
	}
	s.to = to
	return nil
}

func (s *mailSession) Data(data io.Reader) error {
	message, err := mail.ReadMessage(data)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.received = append(s.received, receivedMail{to: s.to, body: string(body), header: message.Header})
	if s.dropAfterDot.Swap(false) {
		return s.conn.Conn().Close()
	}
	return nil
}

func (s *mailSession) Reset()        {}
func (s *mailSession) Logout() error { return nil }
