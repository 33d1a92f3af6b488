package service

// EmailConfig is the settings of e-mail receipts.
type EmailConfig struct{}

func (c EmailConfig) check() error { return nil }

func (s *Service) addEmail() ([]subscription, error) { return nil, nil }
