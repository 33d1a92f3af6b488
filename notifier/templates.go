package notifier

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"text/template"
	"text/template/parse"
	"time"
	"unicode/utf8"

	"golang.org/x/text/language"

	"github.com/purchased/purchased/purchase"
)

//go:embed templates
var builtInFiles embed.FS

const (
	templateSuffix = ".tmpl"
	footerTemplate = "email.footer"
)

// A Receipt is what a template is given.
type Receipt struct {
	PurchaseID purchase.EntryID
	User       purchase.UserID
	Time       time.Time
	IsRefund   bool
	// Goods were bought or returned, and Payment was paid or given back.
	// A refund in part may have only one of them.
	Goods, Payment []Part
}

// A Part is an amount of one item or currency. Name is the id where there is no other.
type Part struct {
	ID, Name   string
	Amount     int64
	IsCurrency bool
}

// Templates word receipts in each user's language.
type Templates struct {
	byLocale map[language.Tag]*wording
}

// BuiltInTemplates are English and Korean.
var BuiltInTemplates = sync.OnceValue(func() *Templates {
	templates, err := LoadTemplates("")
	if err != nil {
		panic(err) // they are part of the program
	}
	return templates
})

// LoadTemplates adds a directory's files, each named like ko.tmpl, to the built-in
// ones. What a file does not define comes from a wider locale, and at last from
// English. It tries every template, so that a mistake shows before any receipt does.
func LoadTemplates(dir string) (*Templates, error) {
	files := map[language.Tag][]templateFile{}
	builtIn, _ := fs.Sub(builtInFiles, "templates") // the name is valid
	if err := readTemplateFiles(builtIn, files); err != nil {
		return nil, err
	}
	if dir != "" {
		if err := readTemplateFiles(os.DirFS(dir), files); err != nil {
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
	}
	t := &Templates{byLocale: map[language.Tag]*wording{}}
	for tag, own := range files {
		set := template.New("")
		for _, wider := range slices.Backward(fallbacks(tag)) {
			for _, file := range files[wider] {
				if err := file.addTo(set); err != nil {
					return nil, err
				}
			}
		}
		if err := tryOut(set); err != nil {
			return nil, fmt.Errorf("%s: %w", own[len(own)-1].name, err)
		}
		t.byLocale[tag] = newWording(set)
	}
	return t, nil
}

// fallbacks lists a locale and those that stand in for it: ko-KR, ko, en.
func fallbacks(tag language.Tag) (tags []language.Tag) {
	for ; !tag.IsRoot() && tag != language.English; tag = tag.Parent() {
		tags = append(tags, tag)
	}
	return append(tags, language.English)
}

type templateFile struct{ name, text string }

func readTemplateFiles(dir fs.FS, into map[language.Tag][]templateFile) error {
	entries, err := fs.ReadDir(dir, ".")
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return path.Ext(e.Name()) != templateSuffix || e.Name()[0] == '.' })
	if len(entries) == 0 {
		return errors.New("there is no template in it; name each after its locale, as in ko" + templateSuffix)
	}
	for _, entry := range entries {
		tag, err := Locale(strings.TrimSuffix(entry.Name(), templateSuffix)).parse()
		if err != nil {
			return fmt.Errorf("the name of %s: %w", entry.Name(), err)
		}
		text, err := fs.ReadFile(dir, entry.Name())
		if err != nil {
			return err
		}
		if !utf8.Valid(text) || slices.Contains(text, 0) {
			return fmt.Errorf("%s is not text in UTF-8", entry.Name())
		}
		into[tag] = append(into[tag], templateFile{entry.Name(), strings.TrimPrefix(string(text), "\uFEFF")})
	}
	return nil
}

var templateNames = []string{"purchase.subject", "purchase.body", "refund.subject", "refund.body", footerTemplate, "part", "parts"}

// addTo refuses text that no receipt would use, which is how a misspelt name shows.
func (f templateFile) addTo(set *template.Template) error {
	parsed, err := template.New(f.name).Parse(f.text)
	if err != nil {
		return err
	}
	for _, defined := range parsed.Templates() {
		switch name := defined.Name(); {
		case name == f.name && parse.IsEmptyTree(defined.Root):
		case name == f.name:
			return fmt.Errorf(`%s has text outside {{define "…"}} and {{end}}`, f.name)
		case !slices.Contains(templateNames, name):
			return fmt.Errorf("%s defines %q, which is none of %s", f.name, name, strings.Join(templateNames, ", "))
		case parse.IsEmptyTree(defined.Root):
			return fmt.Errorf("%s leaves %q empty", f.name, name)
		default:
			if _, err := set.AddParseTree(name, defined.Tree); err != nil {
				return err
			}
		}
	}
	return nil
}

// tryOut words each form that a receipt can have.
func tryOut(set *template.Template) error {
	one, gold := []Part{{ID: "potion", Name: "Potion", Amount: 1}}, []Part{{ID: "gold", Name: "gold", Amount: 2, IsCurrency: true}}
	both := slices.Concat(one, gold)
	for _, sample := range []Receipt{
		{Goods: one, Payment: gold}, {Goods: both, Payment: both}, {Goods: one},
		{IsRefund: true, Goods: both, Payment: both}, {IsRefund: true, Goods: one}, {IsRefund: true, Payment: gold},
	} {
		if _, err := word(set, &sample); err != nil {
			return err
		}
		if _, err := execute(set, footerTemplate, &sample); err != nil {
			return err
		}
	}
	return nil
}

func (t *Templates) of(locale Locale) *wording {
	tag := language.English
	if locale != "" {
		tag = language.Make(string(locale))
	}
	for _, tag := range fallbacks(tag) {
		if set := t.byLocale[tag]; set != nil {
			return set
		}
	}
	return nil // English is always there
}
