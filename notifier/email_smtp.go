package notifier

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"slices"
	"strings"
	"time"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/purchased/purchased/outbox"
)

const (
	// Covers the greeting, TLS and signing in.
	smtpConnectTimeout = 20 * time.Second
	quitTimeout        = time.Second
)

// An smtpSession is one connection, opened when needed and kept while there is work.
type smtpSession struct {
	server *SMTPServer
	socket net.Conn
	client *smtp.Client // nil while closed
}

func (s *smtpSession) send(ctx context.Context, to Address, event outbox.Event, text mailText) (EmailOutcome, error) {
	mailbox, err := withASCIIDomain(string(to))
	if err != nil {
		return EmailFailed, err
	}
	to = Address(mailbox)
	message, err := s.server.compose(to, event, text)
	if err != nil {
		return EmailFailed, err
	}
	if s.client == nil {
		if err := s.connect(ctx); err != nil {
			return EmailPostponed, fmt.Errorf("connect to the mail server: %w", err)
		}
	}
	defer severOnEnd(ctx, s.socket)()
	outcome, err := s.transact(to, message)
	if err != nil {
		s.quit() // the next receipt starts from a known state
	}
	return outcome, err
}

// transact goes command by command, because whose fault a failure is depends on where it came.
func (s *smtpSession) transact(to Address, message *mail.Msg) (EmailOutcome, error) {
	// A mail that asks for SMTPUTF8 bounces at any later server without it.
	asciiFrom, asciiTo := isASCII(s.server.from.Address), isASCII(string(to))
	s.client.SkipSMTPUTF8(asciiFrom && asciiTo)
	switch offered, _ := s.client.Extension("SMTPUTF8"); {
	case !offered && !asciiFrom:
		return EmailPostponed, errors.New("the sender's address is not ASCII before the @, and the mail server does not offer SMTPUTF8")
	case !offered && !asciiTo:
		return EmailFailed, errors.New("the address is not ASCII before the @, and the mail server does not offer SMTPUTF8")
	}
	from, err := message.GetSender(false)
	if err != nil {
		return EmailFailed, err
	}
	if err := s.client.UpdateDeadline(sendTimeout); err != nil {
		return EmailPostponed, err
	}
	if err := s.client.Mail(from); err != nil {
		return EmailPostponed, fmt.Errorf("MAIL FROM: %w", err) // the same for every receipt
	}
	if err := s.client.Rcpt("<" + string(to) + ">"); err != nil {
		return outcomeOf(err, beforeMessage), fmt.Errorf("RCPT TO: %w", err)
	}
	data, err := s.client.Data()
	if err == nil {
		_, err = message.WriteTo(data)
	}
	if err != nil {
		return outcomeOf(err, beforeMessage), fmt.Errorf("DATA: %w", err)
	}
	if err := data.Close(); err != nil {
		return outcomeOf(err, afterMessage), fmt.Errorf("after the final dot: %w", err)
	}
	return EmailSent, nil
}

func (s *smtpSession) connect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, smtpConnectTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", s.server.address)
	if err != nil {
		return err
	}
	keepOpen := severOnEnd(ctx, socket)
	client, err := s.server.greet(socket)
	if err != nil {
		return err
	}
	keepOpen()
	s.socket, s.client = socket, client
	return nil
}

func severOnEnd(ctx context.Context, socket net.Conn) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = socket.Close() })
}

// quit ignores errors: whatever was accepted stays accepted.
func (s *smtpSession) quit() {
	if s.client == nil {
		return
	}
	_ = s.socket.SetDeadline(time.Now().Add(quitTimeout))
	_ = s.client.Quit()
	_ = s.socket.Close()
	s.client = nil
}

// greet secures the connection and signs in.
func (s *SMTPServer) greet(socket net.Conn) (*smtp.Client, error) {
	if s.implicitTLS {
		socket = tls.Client(socket, s.tls)
	}
	client, err := smtp.NewClient(socket, s.host)
	if err != nil {
		return nil, err
	}
	if err := client.Hello(s.ehloName); err != nil {
		return nil, err
	}
	if s.tls != nil && !s.implicitTLS {
		if err := client.StartTLS(s.tls); err != nil {
			return nil, fmt.Errorf("STARTTLS: %w", err)
		}
	}
	if s.account == nil {
		return client, nil
	}
	return client, s.signIn(client)
}

// signIn always runs under TLS. So PLAIN and LOGIN come first: a server that
// keeps hashed passwords often offers the others, and cannot verify them.
func (s *SMTPServer) signIn(client *smtp.Client) error {
	user := s.account.Username()
	password, _ := s.account.Password()
	_, offered := client.Extension("AUTH")
	for _, mechanism := range []struct {
		name string
		auth smtp.Auth
	}{
		{"PLAIN", smtp.PlainAuth("", user, password, s.host, false)},
		{"LOGIN", smtp.LoginAuth(user, password, s.host, false)},
		{"SCRAM-SHA-256", smtp.ScramSHA256Auth(user, password)},
		{"SCRAM-SHA-1", smtp.ScramSHA1Auth(user, password)},
		{"CRAM-MD5", smtp.CRAMMD5Auth(user, password)},
		{"NTLM", smtp.NTLMAuth(user, password, "")},
	} {
		if !slices.Contains(strings.Fields(strings.ToUpper(offered)), mechanism.name) {
			continue
		}
		err := client.Auth(mechanism.auth)
		if reply, refused := errors.AsType[*textproto.Error](err); refused {
			// The reply's text may repeat the credentials.
			return fmt.Errorf("it answered %d to AUTH %s; 535 means a wrong user or password", reply.Code, mechanism.name)
		}
		return err
	}
	return fmt.Errorf("it offers no supported way to sign in: AUTH %q", offered)
}

func (s *SMTPServer) compose(to Address, event outbox.Event, text mailText) (*mail.Msg, error) {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.FromMailAddress(s.from)
	message.Subject(text.subject)
	message.SetDateWithValue(event.Time)
	message.SetMessageIDWithValue(event.ID + "@" + domainOf(s.from.Address))
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(mail.TypeTextPlain, text.body)
	return message, message.To(string(to))
}
