package notifier

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/mail"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// An SMTPServer is where receipts are handed in, and whom they are from.
type SMTPServer struct {
	host, address string
	account       *url.Userinfo // nil to send without signing in
	tls           *tls.Config   // nil for tls=off
	implicitTLS   bool          // else STARTTLS
	from          *mail.Address
}

// ParseSMTPURL reads smtp://user:password@host:port?from=shop@example.com, or
// the same with smtps. Its errors quote nothing: in a malformed URL, any part
// may be the password.
func ParseSMTPURL(text string) (*SMTPServer, error) {
	malformed := errors.New("it must be of the form smtp://user:password@host:port?from=shop@example.com, or smtps://, with special characters percent-encoded")
	parsed, err := url.Parse(text)
	if err != nil {
		return nil, malformed
	}
	// A plus is part of an address here, not a space.
	options, err := url.ParseQuery(strings.ReplaceAll(parsed.RawQuery, "+", "%2B"))
	defaultPort := map[string]string{"smtp": "587", "smtps": "465"}[parsed.Scheme]
	if err != nil || defaultPort == "" || parsed.Hostname() == "" || len(parsed.Path) > 1 || parsed.Fragment != "" {
		return nil, malformed
	}
	port := cmp.Or(parsed.Port(), defaultPort)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return nil, errors.New("its port must be from 1 to 65535")
	}
	for name, values := range options {
		if name != "from" && name != "tls" && name != "ca" || len(values) > 1 {
			return nil, errors.New("its options are from, tls and ca, each at most once")
		}
	}
	server := &SMTPServer{
		host: parsed.Hostname(), address: net.JoinHostPort(parsed.Hostname(), port),
		account: parsed.User, implicitTLS: parsed.Scheme == "smtps",
	}
	if server.from, err = mail.ParseAddress(options.Get("from")); err != nil {
		return nil, errors.New("it needs the sender's address, as in ?from=shop@example.com")
	}
	if server.tls, err = server.security(options); err != nil {
		return nil, err
	}
	return server, nil
}

func (s *SMTPServer) security(options url.Values) (*tls.Config, error) {
	if options.Has("tls") {
		switch {
		case options.Get("tls") != "off":
			return nil, errors.New("tls can only be off; leave it out for TLS")
		case s.account != nil:
			return nil, errors.New("tls=off would send the password in the clear")
		case s.implicitTLS || options.Has("ca"):
			return nil, errors.New("tls=off goes with neither smtps nor ca")
		}
		return nil, nil
	}
	config := &tls.Config{ServerName: s.host, MinVersion: tls.VersionTLS12}
	if options.Has("ca") {
		config.RootCAs = x509.NewCertPool()
		if certificates, err := os.ReadFile(options.Get("ca")); err != nil || !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, errors.New("ca must name a readable file of PEM certificates")
		}
	}
	return config, nil
}
