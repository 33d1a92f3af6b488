package e2e

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/purchased/purchased/e2e/harness"
)

// The limits of a purchase's own fields are in TestBadInputIsNamedAndMovesNothing.
func TestEachLimitTakesItsLastValueAndNamesTheNext(t *testing.T) {
	t.Parallel()
	type object = harness.Object
	shop := harness.New(t).Start()
	text := func(size int) string { return strings.Repeat("x", size) }
	item := func(field string, value any) harness.Response {
		terms := object{"name": "Gem", "price": 1}
		terms[field] = value
		return shop.Put("/items/"+field, terms)
	}
	credit := func(body object) harness.Response {
		return shop.Post(harness.UserPath(harness.NewKey(), "credits"), "k", body)
	}
	draft := func(id, field string, value any) harness.Response {
		content := object{"subject": "s", "body": "b", "reward": object{"items": object{"gem": 1}}}
		content[field] = value
		return shop.Put("/campaigns/"+id, content)
	}
	upload := func(file string) harness.Response { return shop.Post("/campaigns/list/recipients", "", file) }
	draft("list", "subject", "s").Expect(http.StatusOK)

	for _, limit := range []struct {
		last  int
		named string
		try   func(n int) harness.Response
	}{
		{128, "item_id has 129 bytes", func(n int) harness.Response { return shop.Put("/items/"+text(n), `{"name":"n","price":1}`) }},
		{256, "name has 257 bytes", func(n int) harness.Response { return item("name", text(n)) }},
		{128, "currency has 129 bytes", func(n int) harness.Response { return item("currency", text(n)) }},
		{maxWhole, "price must be", func(n int) harness.Response { return item("price", n) }},
		{maxWhole, "stock must be", func(n int) harness.Response { return item("stock", n) }},
		{maxWhole, "per_user_limit must be", func(n int) harness.Response { return item("per_user_limit", n) }},
		{maxWhole, "amount must be", func(n int) harness.Response { return credit(object{"amount": n}) }},
		{1000, "reason has 1001 bytes", func(n int) harness.Response { return credit(object{"amount": 1, "reason": text(n)}) }},
		{254, "254", func(n int) harness.Response {
			const domain = "@example.com"
			return shop.Put("/users/ann/contact", object{"email": text(n-len(domain)) + domain})
		}},
		{128, "campaign_id has 129 bytes", func(n int) harness.Response { return draft(text(n), "subject", "s") }},
		{256, "subject has 257 bytes", func(n int) harness.Response { return draft("c", "subject", text(n)) }},
		{16 << 10, "body has 16385 bytes", func(n int) harness.Response { return draft("c", "body", text(n)) }},
		{maxWhole, "9007199254740991", func(n int) harness.Response { return draft("c", "reward", object{"items": object{"gem": n}}) }},
		{100, "at most 100 currencies and items", func(n int) harness.Response {
			items := object{}
			for i := range n - 1 {
				items[fmt.Sprint("item", i)] = 1
			}
			return draft("c", "reward", object{"currencies": object{"gold": 1}, "items": items})
		}},
		{128, "129 bytes", func(n int) harness.Response { return upload("user_id\n" + text(n)) }},
		{49, "no column is headed", func(n int) harness.Response { return upload(strings.Repeat("title\n", n) + "user_id\n1\n") }},
		{1 << 20, "line 2 is longer than the limit", func(n int) harness.Response { return upload("user_id,note\n1," + text(n-len("1,\n")) + "\n") }},
		{10_000, "line 2: a quote opens here", func(n int) harness.Response {
			return upload("user_id,note\n1,\"" + strings.Repeat("some text\n", n-1) + "the end\"\n")
		}},
	} {
		inside, past := limit.try(limit.last), limit.try(limit.last+1)
		assert.Less(t, inside.Status, 300, "%s: %.300s", limit.named, inside.Body)
		assert.Equal(t, http.StatusBadRequest, past.Status, limit.named)
		assert.Contains(t, past.Text("detail"), limit.named)
	}
}

func TestRequestsThatNeverEndAreAnsweredWithTheCause(t *testing.T) {
	shop := harness.New(t).Start()
	draftCampaign(shop, 1, nil)
	post := func(path string, length int) string {
		return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", path, harness.OperatorToken, length)
	}
	const list = "/campaigns/sorry/recipients"
	head := func(size int) string {
		return fmt.Sprintf("%-*s\r\n\r\n", size-len("\r\n\r\n"), "GET /healthz HTTP/1.1\r\nHost: shop\r\nPadding: x")
	}
	requests := []struct {
		sent   string
		status int
		named  string
	}{
		{head(20 << 10), http.StatusOK, "ok"},
		{head(20<<10 + 1), http.StatusRequestHeaderFieldsTooLarge, "Too Large"},
		{post("/purchase", 1<<20), http.StatusRequestEntityTooLarge, "limit of 65536 bytes"},
		{post(list, 1<<30+1), http.StatusRequestEntityTooLarge, "limit of 1 GiB"},
		{post("/purchase", 99) + "{", http.StatusBadRequest, "over 10s to arrive"},
		{post(list, 1<<30) + "user_id\nann\n", http.StatusBadRequest, "came for 20s"},
	}
	var clients sync.WaitGroup
	for _, request := range requests {
		clients.Go(func() {
			status, body, err := sendRaw(shop, request.sent)
			assert.NoError(t, err, request.named)
			assert.Equal(t, request.status, status, request.named)
			assert.Contains(t, body, request.named)
		})
	}
	t.Parallel() // only now, so that the timeouts run while this test waits for its turn
	clients.Wait()
	assert.Equal(t, "1", shop.Get("/campaigns/sorry").Text("recipients"))
}

// sendRaw sends text that may be less than a request, and waits for the answer.
func sendRaw(shop *harness.Instance, text string) (status int, body string, err error) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(shop.URL, "http://"))
	if err != nil {
		return 0, "", err
	}
	defer conn.Close()
	_, err = io.WriteString(conn, text)
	if err := cmp.Or(err, conn.SetDeadline(time.Now().Add(harness.Patience))); err != nil {
		return 0, "", err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body) // a reset may follow a refusal
	return response.StatusCode, string(answer), nil
}

func TestATakenAddressNamesItsSetting(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	taken := strings.TrimPrefix(system.Start().URL, "http://")
	assert.Contains(t, system.Run("serve", "--listen", taken).Stderr, "address already in use; PURCHASED_LISTEN")
}
