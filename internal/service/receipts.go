package service

import (
	"fmt"

	"github.com/purchased/purchased/notifier"
)

// ReceiptsConfig is the wording of receipts.
type ReceiptsConfig struct {
	Templates string `env:"PURCHASED_TEMPLATES" placeholder:"DIR" help:"Directory of receipt templates, such as ko.tmpl, that override the built-in ones."`
}

// Load returns the templates, or says what is wrong with them.
func (c ReceiptsConfig) Load() (*notifier.Templates, error) {
	templates, err := notifier.LoadTemplates(c.Templates)
	if err != nil {
		return nil, fmt.Errorf("PURCHASED_TEMPLATES: %w", err)
	}
	return templates, nil
}

func (c ReceiptsConfig) check() error {
	_, err := c.Load()
	return err
}
