package notifier

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"strings"
	"time"
	"unicode"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/purchased/purchased/outbox"
	"github.com/purchased/purchased/purchase"
)

const (
	// Covers the greeting, TLS and signing in.
	smtpConnectTimeout = 20 * time.Second
	quitTimeout        = time.Second

	replyShuttingDown = 421
	replySignInFirst  = 530
)

// An smtpSession is one connection, opened when needed and kept while there is work.
type smtpSession struct {
	server *SMTPServer
	socket net.Conn
	client *smtp.Client // nil while closed
}

func (s *smtpSession) send(ctx context.Context, to Address, event outbox.Event) (EmailOutcome, error) {
	message, err := s.server.compose(to, event)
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
	if international, _ := s.client.Extension("SMTPUTF8"); !international && strings.ContainsFunc(string(to), beyondASCII) {
		return EmailFailed, errors.New("the address is not ASCII, and the mail server does not offer SMTPUTF8")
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
		return verdict(err, EmailPostponed), fmt.Errorf("RCPT TO: %w", err)
	}
	data, err := s.client.Data()
	if err == nil {
		_, err = message.WriteTo(data)
	}
	if err != nil {
		return verdict(err, EmailPostponed), fmt.Errorf("DATA: %w", err)
	}
	if err := data.Close(); err != nil {
		// With no answer the mail may have arrived. Spending an attempt bounds the duplicates.
		return verdict(err, EmailDeferred), fmt.Errorf("after the final dot: %w", err)
	}
	return EmailSent, nil
}

func beyondASCII(r rune) bool { return r > unicode.MaxASCII }

// verdict is what the server's reply means for this receipt.
func verdict(err error, unanswered EmailOutcome) EmailOutcome {
	var reply *textproto.Error
	switch {
	case !errors.As(err, &reply):
		return unanswered
	case reply.Code == replyShuttingDown || reply.Code == replySignInFirst:
		return EmailPostponed
	case reply.Code >= 500:
		return EmailFailed
	default:
		return EmailDeferred
	}
}

func (s *smtpSession) connect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, smtpConnectTimeout)
	defer cancel()
	// Dialled here, because go-mail neither watches ctx after dialling nor closes a socket that fails.
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", s.server.address)
	if err != nil {
		return err
	}
	keepOpen := severOnEnd(ctx, socket)
	client, err := s.server.greet(ctx, socket)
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
func (s *SMTPServer) greet(ctx context.Context, socket net.Conn) (*smtp.Client, error) {
	options := []mail.Option{
		mail.WithTimeout(smtpConnectTimeout),
		mail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return socket, nil }),
	}
	switch {
	case s.tls == nil:
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	case s.implicitTLS:
		// Under this policy go-mail notices that the connection is encrypted already.
		socket, options = tls.Client(socket, s.tls), append(options, mail.WithTLSPolicy(mail.TLSOpportunistic))
	default:
		options = append(options, mail.WithTLSPolicy(mail.TLSMandatory), mail.WithTLSConfig(s.tls))
	}
	if s.account != nil {
		password, _ := s.account.Password()
		options = append(options, mail.WithSMTPAuth(mail.SMTPAuthAutoDiscover), mail.WithUsername(s.account.Username()), mail.WithPassword(password))
	}
	mailer, err := mail.NewClient(s.host, options...)
	if err != nil {
		return nil, err
	}
	client, err := mailer.DialToSMTPClientWithContext(ctx)
	if reply := new(textproto.Error); s.account != nil && errors.As(err, &reply) {
		// The reply's text may repeat the credentials.
		return nil, fmt.Errorf("it answered %d before the sign-in was complete; 535 means a wrong user or password", reply.Code)
	}
	return client, err
}

// compose keeps the item's name to the body, where it cannot become a header.
func (s *SMTPServer) compose(to Address, event outbox.Event) (*mail.Msg, error) {
	trades, err := purchase.Trades([]outbox.Event{event})
	if err != nil || len(trades) == 0 {
		return nil, errors.Join(errors.New("the event has no receipt"), err)
	}
	subject, body := receiptText(&trades[0])
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.FromMailAddress(s.from)
	message.Subject(subject)
	message.SetDateWithValue(event.Time)
	message.SetMessageIDWithValue(event.ID + s.from.Address[strings.LastIndexByte(s.from.Address, '@'):])
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(mail.TypeTextPlain, fmt.Sprintf("%s\n\nPurchase: %s\n", body, trades[0].PurchaseID))
	return message, message.To(string(to))
}
