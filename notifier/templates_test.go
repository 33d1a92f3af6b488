package notifier

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/purchase"
)

var (
	potions = []Part{{ID: "potion", Name: "Potion", Amount: 2}}
	gold    = []Part{{ID: "gold", Name: "gold", Amount: 60, IsCurrency: true}}
)

func loadFiles(t *testing.T, files map[string]string) (*Templates, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return LoadTemplates(dir)
}

func worded(t *testing.T, templates *Templates, locale Locale, receipt Receipt) string {
	t.Helper()
	text, err := knownTexts{}.word(templates.of(locale), &receipt)
	require.NoError(t, err)
	return text.subject + ": " + text.body
}

func TestBuiltInWording(t *testing.T) {
	bought := Receipt{Goods: potions, Payment: gold}
	for locale, want := range map[Locale]string{
		"":      "Purchase complete: You bought 2 × Potion for 60 gold.",
		"fr-CA": "Purchase complete: You bought 2 × Potion for 60 gold.",
		"ko-KR": "구매 완료: Potion 2개 구매가 완료되었습니다. 결제 내역: 60 gold",
	} {
		assert.Equal(t, want, worded(t, BuiltInTemplates(), locale, bought))
	}
	for want, refund := range map[string]Receipt{
		"You returned 2 × Potion and got 60 gold back.": {IsRefund: true, Goods: potions, Payment: gold},
		"You returned 2 × Potion.":                      {IsRefund: true, Goods: potions},
		"You got 60 gold, 2 × Potion back.":             {IsRefund: true, Payment: append(gold, potions...)},
	} {
		assert.Equal(t, "Purchase refunded: "+want, worded(t, BuiltInTemplates(), "en", refund))
	}
}

func TestOwnTemplatesOverrideOnlyWhatTheyDefine(t *testing.T) {
	templates, err := loadFiles(t, map[string]string{
		"en.tmpl":    "\uFEFF{{define \"purchase.subject\"}}\r\nThanks for {{(index .Goods 0).Name}}\r\n{{end}}\r\n",
		"pt.tmpl":    `{{define "purchase.body"}}Você comprou {{template "parts" .Goods}}.{{end}}`,
		"pt_BR.tmpl": `{{define "purchase.subject"}}Valeu{{end}}`,
		"README":     "not a template",
	})
	require.NoError(t, err)
	bought := Receipt{Goods: []Part{{Name: "{{.User}}\r\nBcc: x", Amount: 1}}}
	assert.Equal(t, "Thanks for {{.User}} Bcc: x: You bought 1 × {{.User}}\r\nBcc: x.", worded(t, templates, "", bought))
	bought.Goods = potions
	assert.Equal(t, "Thanks for Potion: Você comprou 2 × Potion.", worded(t, templates, "pt-PT", bought))
	assert.Equal(t, "Valeu: Você comprou 2 × Potion.", worded(t, templates, "pt-BR", bought))
	assert.Contains(t, worded(t, templates, "ko", bought), "구매 완료")
}

func TestBrokenTemplatesAreRefused(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"ko.tmpl", "\n{{define \"refund.body\"}}{{.Goods", "ko.tmpl:2"},
		{"ko.tmpl", `{{define "refund.body"}}{{.Price}}{{end}}`, "Price"},
		{"ko.tmpl", `{{define "refund.body"}}{{(index .Goods 0).Name}}{{end}}`, "index"},
		{"ko.tmpl", `{{define "refund.bdoy"}}x{{end}}`, "refund.bdoy"},
		{"ko.tmpl", `{{define "refund.body"}} {{end}}`, "empty"},
		{"ko.tmpl", `Thanks`, "outside"},
		{"ko.tmpl", "{{define \"part\"}}\xb0\xa1{{end}}", "UTF-8"},
		{"korean.tmpl", "", "language tag"},
		{"ko.txt", "", "no template"},
	} {
		_, err := loadFiles(t, map[string]string{c.name: c.text})
		assert.ErrorContains(t, err, c.want)
	}
	_, err := LoadTemplates(filepath.Join(t.TempDir(), "missing"))
	assert.ErrorContains(t, err, "missing")
}

func TestAKeptTextIsNeverAnotherUsers(t *testing.T) {
	for _, mention := range []string{`{{.User}}`, `{{with $r := .}}{{$r.User}}{{end}}`, `{{(.).User}}`} {
		templates, err := loadFiles(t, map[string]string{"en.tmpl": `{{define "purchase.body"}}For ` + mention + `{{end}}`})
		require.NoError(t, err)
		known := knownTexts{}
		for _, user := range []purchase.UserID{"ann", "bob"} {
			text, err := known.word(templates.of(""), &Receipt{User: user, Goods: potions, Payment: gold})
			require.NoError(t, err)
			assert.Equal(t, "For "+string(user), text.body)
		}
	}
}
