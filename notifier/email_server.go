package notifier

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

// An SMTPServer is where receipts are handed in, and whom they are from.
type SMTPServer struct {
	host, address string
	account       *url.Userinfo // nil to send without signing in
	tls           *tls.Config   // nil for tls=off
	implicitTLS   bool          // else STARTTLS
	from          *mail.Address
	ehloName      string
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
		if !slices.Contains([]string{"from", "tls", "ca", "ehlo"}, name) || len(values) > 1 {
			return nil, errors.New("its options are from, tls, ca and ehlo, each at most once")
		}
	}
	server := &SMTPServer{
		host: parsed.Hostname(), address: net.JoinHostPort(parsed.Hostname(), port),
		account: parsed.User, implicitTLS: parsed.Scheme == "smtps",
	}
	if server.from, err = mail.ParseAddress(options.Get("from")); err != nil {
		return nil, errors.New("it needs the sender's address, as in ?from=shop@example.com")
	}
	if server.from.Address, err = withASCIIDomain(server.from.Address); err != nil {
		return nil, errors.New("the sender's domain is no valid domain name")
	}
	// Not the host's name: in a container it has no domain, and strict servers refuse that.
	server.ehloName = cmp.Or(options.Get("ehlo"), domainOf(server.from.Address))
	if !ehloSyntax.MatchString(server.ehloName) {
		return nil, errors.New("ehlo must be a host name in ASCII, or an address in square brackets")
	}
	if server.tls, err = server.security(options); err != nil {
		return nil, err
	}
	return server, nil
}

var ehloSyntax = regexp.MustCompile(`^([\w.-]+|\[[\w.:]+\])$`)

func domainOf(address string) string { return address[strings.LastIndexByte(address, '@')+1:] }

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// withASCIIDomain writes an international domain as punycode, which every server takes.
func withASCIIDomain(address string) (string, error) {
	domain := domainOf(address)
	if isASCII(domain) {
		return address, nil
	}
	punycode, err := idna.Lookup.ToASCII(domain)
	if err != nil {
		return "", fmt.Errorf("the address has no valid domain name: %w", err)
	}
	return strings.TrimSuffix(address, domain) + punycode, nil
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
