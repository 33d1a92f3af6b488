package console_test

import (
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

// A visitor is a browser without scripts.
type visitor struct {
	t         *testing.T
	url       string
	cookie    *http.Cookie
	transport http.RoundTripper
}

type answer struct {
	status  int
	header  http.Header
	cookies []*http.Cookie
	body    string
}

func stranger(t *testing.T, shop *harness.Instance) visitor {
	return visitor{t: t, url: shop.URL, transport: http.DefaultTransport}
}

func signIn(t *testing.T, shop *harness.Instance, token string) visitor {
	t.Helper()
	return stranger(t, shop).signedIn(token)
}

func (v visitor) signedIn(token string, header ...string) visitor {
	v.t.Helper()
	got := v.do(http.MethodPost, "/console/sign-in", url.Values{"token": {token}}, header...)
	require.Len(v.t, got.cookies, 1, got.body)
	v.cookie = got.cookies[0]
	return v
}

// do follows no redirect.
func (v visitor) do(method, path string, form url.Values, header ...string) answer {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.url+path, strings.NewReader(form.Encode()))
	require.NoError(v.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	if v.cookie != nil {
		request.AddCookie(v.cookie)
	}
	response, err := v.transport.RoundTrip(request)
	require.NoError(v.t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(v.t, err)
	return answer{response.StatusCode, response.Header, response.Cookies(), string(body)}
}

func (v visitor) get(path string) answer { return v.do(http.MethodGet, path, nil) }

func (v visitor) page(path string) string {
	v.t.Helper()
	got := v.get(path)
	require.Equal(v.t, http.StatusOK, got.status, "%s: %s", path, got.body)
	return got.body
}

// read is the text of a page, after any redirects.
func (v visitor) read(path string) string { return v.follow(v.get(path)).text() }

func (v visitor) follow(got answer) answer {
	for got.status == http.StatusSeeOther {
		got = v.get(got.header.Get("Location"))
	}
	return got
}

var (
	blockTag  = regexp.MustCompile(`</?(div|td|th|small|p|li|h\d)\b[^>]*>`)
	anyTag    = regexp.MustCompile(`<[^>]*>`)
	formTag   = regexp.MustCompile(`(?s)<form([^>]*)>(.*?)</form>`)
	inputTag  = regexp.MustCompile(`(?s)<input[^>]*>|<select.*?</select>|<textarea.*?</textarea>`)
	optionTag = regexp.MustCompile(`<option([^>]*)>([^<]*)`)
)

// text is what a reader sees, on one line.
func (a answer) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(anyTag.ReplaceAllString(blockTag.ReplaceAllString(a.body, " "), ""))), " ")
}

func attribute(tag, name, otherwise string) string {
	if found := regexp.MustCompile(` ` + name + `="([^"]*)"`).FindStringSubmatch(tag); found != nil {
		return html.UnescapeString(found[1])
	}
	return otherwise
}

// A form can be sent any number of times.
type form struct {
	action string
	values url.Values
}

// fill reads the form with this button, and types pairs of name and value over its first fields of those names.
func (v visitor) fill(path, button string, typed ...string) form {
	v.t.Helper()
	for _, found := range formTag.FindAllStringSubmatch(v.page(path), -1) {
		if !strings.Contains(found[2], ">"+button+"</button>") {
			continue
		}
		f := form{attribute(found[1], "action", path), url.Values{}}
		for _, field := range inputTag.FindAllString(found[2], -1) {
			kind := attribute(field, "type", "")
			if kind != "radio" && kind != "checkbox" || strings.Contains(field, " checked") {
				f.values.Add(attribute(field, "name", ""), valueOf(field))
			}
		}
		return f.with(typed...)
	}
	require.Fail(v.t, "no such form", "%s has no button %q", path, button)
	return form{}
}

func valueOf(field string) string {
	options := optionTag.FindAllStringSubmatch(field, -1)
	if options == nil {
		return attribute(field, "value", html.UnescapeString(anyTag.ReplaceAllString(field, "")))
	}
	chosen := options[0]
	for _, option := range options {
		if strings.Contains(option[1], "selected") {
			chosen = option
		}
	}
	return attribute(chosen[1], "value", chosen[2])
}

func (f form) with(typed ...string) form {
	f.values = maps.Clone(f.values)
	for i := 0; i < len(typed); i += 2 {
		old := f.values[typed[i]]
		f.values[typed[i]] = append([]string{typed[i+1]}, old[min(1, len(old)):]...)
	}
	return f
}

func (v visitor) send(f form) answer { return v.follow(v.do(http.MethodPost, f.action, f.values)) }

func (v visitor) submit(path, button string, typed ...string) answer {
	v.t.Helper()
	return v.send(v.fill(path, button, typed...))
}
