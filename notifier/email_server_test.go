package notifier

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseSMTPURLDefaultsToVerifiedTLS(t *testing.T) {
	server, err := ParseSMTPURL("smtp://mail.example.com?from=The%20Shop%20<shop+receipts@example.com>")
	require.NoError(t, err)
	assert.Equal(t, "mail.example.com:587", server.address)
	assert.Equal(t, "mail.example.com", server.tls.ServerName)
	assert.Equal(t, "shop+receipts@example.com", server.from.Address)
}

func TestParseSMTPURLNamesTheFaultButNotThePassword(t *testing.T) {
	for url, fault := range map[string]string{
		"shop:secret@host":                                "of the form",
		"smtp://shop:secret%@host?from=a@b":               "of the form",
		"smtp://shop:1/secret@host?from=a@b":              "of the form",
		"smtp://shop:1?secret@host?from=a@b":              "its options",
		"smtp://shop:secret@host:99999?from=a@b":          "its port",
		"smtp://shop:secret@host":                         "sender's address",
		"smtp://shop:secret@host?from=a@b&tls=off":        "in the clear",
		"smtp://shop:secret@host?from=a@b&tls=false":      "only be off",
		"smtp://shop:secret@host?from=a@b&ca=missing.pem": "PEM",
		"smtp://host?from=a@b&ehlo=a%0D%0AQUIT":           "ehlo must",
		"smtps://host?from=a@b&tls=off":                   "smtps",
	} {
		_, err := ParseSMTPURL(url)
		require.ErrorContains(t, err, fault, url)
		assert.NotContains(t, err.Error(), "secret")
	}
}
