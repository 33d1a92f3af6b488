// Package deep is two imports away from the closures that reach it.
package deep

import "net/smtp"

func Mail(to string) error { return smtp.SendMail("", nil, "", []string{to}, nil) }

func Bump(n *int) { *n++ }
