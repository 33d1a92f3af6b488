package notifier

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template"
)

// Bounds a locale's memory to a few megabytes.
const maxKnownTexts = 4096

// A wording is one locale's templates. Running them takes longer than storing the
// mail, and a shop sends the same few receipts again and again, so it keeps their texts.
type wording struct {
	set *template.Template
	// personal says that a mail's text may depend on more than what was traded.
	personal bool

	mu    sync.Mutex
	known map[string]mailText
}

type mailText struct{ subject, body string }

var personalField = regexp.MustCompile(`\.(PurchaseID|User|Time)\b`)

func newWording(set *template.Template) *wording {
	return &wording{set: set, known: map[string]mailText{}, personal: slices.ContainsFunc(set.Templates(), func(t *template.Template) bool {
		return t.Name() != footerTemplate && t.Tree != nil && personalField.MatchString(t.Root.String())
	})}
}

func (w *wording) mail(receipt *Receipt) (text mailText, err error) {
	if w.personal || len(receipt.Goods)+len(receipt.Payment) > 8 {
		return word(w.set, receipt)
	}
	key := strconv.AppendBool(make([]byte, 0, 128), receipt.IsRefund)
	for _, parts := range [][]Part{receipt.Goods, receipt.Payment} {
		for _, part := range parts { // neither ids nor names hold a NUL
			key = append(append(append(append(append(key, 0), part.ID...), 0), part.Name...), 0)
			key = strconv.AppendBool(strconv.AppendInt(key, part.Amount, 10), part.IsCurrency)
		}
		key = append(key, ';')
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	text, found := w.known[string(key)]
	if found {
		return text, nil
	}
	if text, err = word(w.set, &Receipt{IsRefund: receipt.IsRefund, Goods: receipt.Goods, Payment: receipt.Payment}); err == nil {
		if len(w.known) == maxKnownTexts {
			clear(w.known)
		}
		w.known[string(key)] = text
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
