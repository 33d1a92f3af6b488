package notifier

import (
	"regexp"
	"slices"
	"strings"
	"text/template"
)

// A wording is one locale's templates.
type wording struct {
	set *template.Template
	// personal says that a mail's text may depend on more than what was traded.
	personal bool
}

type mailText struct{ subject, body string }

var personalField = regexp.MustCompile(`\.(PurchaseID|User|Time)\b`)

func newWording(set *template.Template) *wording {
	return &wording{set: set, personal: slices.ContainsFunc(set.Templates(), func(t *template.Template) bool {
		return t.Name() != footerTemplate && t.Tree != nil && personalField.MatchString(t.Root.String())
	})}
}

// knownTexts holds the texts of one batch's plain receipts. In a sale most are
// the same, and running a template takes longer than storing its mail.
type knownTexts map[plainReceipt]mailText

type plainReceipt struct {
	wording        *wording
	isRefund       bool
	goods, payment Part
}

func (k knownTexts) word(w *wording, receipt *Receipt) (text mailText, err error) {
	if w.personal || len(receipt.Goods) != 1 || len(receipt.Payment) != 1 {
		return word(w.set, receipt)
	}
	key := plainReceipt{w, receipt.IsRefund, receipt.Goods[0], receipt.Payment[0]}
	text, found := k[key]
	if !found {
		// Without the personal fields, so that no template can show them to another user.
		if text, err = word(w.set, &Receipt{IsRefund: receipt.IsRefund, Goods: receipt.Goods, Payment: receipt.Payment}); err == nil {
			k[key] = text
		}
	}
	return text, err
}

// word returns a subject of one line, and a body.
func word(set *template.Template, receipt *Receipt) (text mailText, err error) {
	subjectName, bodyName := "purchase.subject", "purchase.body"
	if receipt.IsRefund {
		subjectName, bodyName = "refund.subject", "refund.body"
	}
	subject, err := execute(set, subjectName, receipt)
	if err != nil {
		return text, err
	}
	body, err := execute(set, bodyName, receipt)
	return mailText{printable(subject), body}, err
}

func execute(set *template.Template, name string, receipt *Receipt) (string, error) {
	var text strings.Builder
	err := set.ExecuteTemplate(&text, name, receipt)
	return strings.TrimSpace(text.String()), err
}
