package service

import (
	"fmt"

	"github.com/purchased/purchased/notifier"
)

// EmailConfig is the settings of e-mail receipts.
type EmailConfig struct {
	SMTPURL string `env:"PURCHASED_SMTP_URL" name:"smtp-url" help:"Mail server for receipts, as smtp://user:password@host:port?from=shop@example.com. Without it, no e-mail is sent."`
}

// server is nil if e-mail is off.
func (c EmailConfig) server() (*notifier.SMTPServer, error) {
	if c.SMTPURL == "" {
		return nil, nil
	}
	server, err := notifier.ParseSMTPURL(c.SMTPURL)
	if err != nil {
		return nil, fmt.Errorf("PURCHASED_SMTP_URL: %w", err)
	}
	return server, nil
}

func (c EmailConfig) check() error {
	_, err := c.server()
	return err
}
