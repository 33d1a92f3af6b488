package console

import (
	"bytes"
	"html/template"
	"io/fs"
	"mime"
	"path"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"

	"github.com/purchased/purchased/internal/status"
)

var markdown = goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithParserOptions(parser.WithAutoHeadingID()))

// manual serves the docs of this very build, so that a problem can link to its remedy.
func (c *console) manual(v *visit) (reply, error) {
	name := v.PathValue("page")
	source, err := fs.ReadFile(c.Manual, "docs/"+name)
	if err != nil {
		return reply{}, errNoSuchPage
	}
	if path.Ext(name) != ".md" {
		return reply{file: source, fileType: mime.TypeByExtension(path.Ext(name))}, nil
	}
	var page bytes.Buffer
	err = markdown.Convert(source, &page) // it leaves out raw HTML
	return show("manual", "Manual", template.HTML(page.String())), err
}

// remedy is the address of a problem's part of the runbook. In a heading's id, an underscore becomes a hyphen.
func remedy(p status.Problem) string {
	return home + "/manual/" + strings.ReplaceAll(strings.TrimPrefix(p.Runbook, "docs/"), "_", "-")
}
