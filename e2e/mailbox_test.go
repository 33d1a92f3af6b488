package e2e

import (
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestReceiptsFollowTheLocaleAndStayDeleted(t *testing.T) {
	t.Parallel()
	templates := writeFile(t, "ko.tmpl", `{{define "purchase.subject"}}고맙습니다{{end}}`)
	shop := startEmailShop(t, "smtps", "PURCHASED_TEMPLATES="+filepath.Dir(templates))
	const contact = "/users/alice/contact"
	shop.buy()
	shop.await(`mailbox`, 1)
	shop.drained(1)
	shop.Put(contact, harness.Object{"locale": "korean!"}).ExpectProblem(http.StatusBadRequest, "invalid_request")
	assert.JSONEq(t, `{"email": "alice@example.com", "locale": "ko-KR"}`, shop.Put(contact, harness.Object{"locale": "ko_kr"}).Body)
	shop.PutItem("quiet", 0, harness.Object{"receipt": false})
	shop.Buy("alice", "quiet").Expect(http.StatusCreated)
	id := shop.buy()
	shop.await(`mailbox`, 2)

	const korean = "The potion 1개 구매가 완료되었습니다. 결제 내역: 0 gold"
	mail, emails := shop.Mail("alice"), shop.drained(3)
	assert.Equal(t, harness.Mail{ID: id, PurchaseID: id, Subject: "고맙습니다", Body: korean}, mail[0])
	assert.Equal(t, "You bought 1 × The potion for 0 gold.", mail[1].Body)
	require.Len(t, emails, 2)
	subject, err := new(mime.WordDecoder).DecodeHeader(emails[1].header.Get("Subject"))
	require.NoError(t, err)
	assert.Equal(t, "고맙습니다", subject)
	assert.Contains(t, emails[1].body, korean+"\r\n\r\n구매 번호: "+id)
	assert.JSONEq(t, `{"email": null, "locale": "ko-KR"}`, shop.Put(contact, harness.Object{"email": nil}).Body)

	assert.NotEmpty(t, shop.Post("/users/alice/mail/"+mail[1].ID+"/read", "", nil).Expect(http.StatusOK).Text("read_at"))
	assert.Equal(t, mail[:1], harness.List[harness.Mail](shop.Client, "/users/alice/mail?state=unread"))
	shop.Get("/users/alice/mail?state=old").ExpectProblem(http.StatusBadRequest, "invalid_request")
	shop.Do(harness.Call{Method: http.MethodDelete, Path: "/users/alice/mail/" + id}).Expect(http.StatusNoContent)
	shop.system.AwaitEffects()
	audit := shop.system.Run("audit", "--repair")
	assert.Zero(t, audit.ExitCode, audit.Stdout+audit.Stderr)
	assert.Equal(t, mail[1:], shop.Mail("alice"))
	assert.JSONEq(t, `{"unread": 0, "claimable": 0}`, shop.Get("/users/alice/mail/summary").Body)

	broken := shop.system.Run("serve", "--templates", filepath.Dir(writeFile(t, "ko.tmpl", `{{define "refund.body"}}{{.Price}}{{end}}`)))
	assert.NotZero(t, broken.ExitCode)
	assert.Regexp(t, `PURCHASED_TEMPLATES: ko.tmpl.*Price`, broken.Stderr)
}

func TestEachKindOfCampaignIsSentAndClaimed(t *testing.T) {
	t.Parallel()
	shop := harness.New(t).Start()
	send := func(exitCode int, id string, flags ...string) string {
		t.Helper()
		result := shop.Run(append([]string{"campaign", "send", id, "--subject", "Hello", "--body", "Text", "--yes"}, flags...)...)
		require.Equal(t, exitCode, result.ExitCode, result.Stdout+result.Stderr)
		return result.Stdout + result.Stderr
	}
	shop.Post("/users/ann/credits", "credit", harness.Object{"amount": 1}).Expect(http.StatusCreated)
	shop.Credit("bo", 1)
	prizes := writeFile(t, "prizes.csv", "user_id;Prize;egg\nann;1 000;\nbo;20;3\n")
	assert.Regexp(t, `Total to issue +1020 gold, 3 egg\n`, send(0, "prizes", "--recipients", prizes, "--currency-column", "gold=prize", "--item-column", "egg", "--delivery", "claim"))
	assert.Contains(t, send(1, "notice", "--all-players"), "--no-reward")
	assert.Contains(t, send(0, "notice", "--all-players", "--no-reward"), "2 of 2 delivered")
	assert.Contains(t, send(0, "later", "--all-players", "--currency", "gold=5", "--starts-at", "2999-01-01T09:00:00+09:00"), "scheduled for 2999-01-01T00:00:00Z")
	assert.JSONEq(t, `{"unread": 2, "claimable": 1}`, shop.Get("/users/ann/mail/summary").Body)

	const claimAll = "/users/ann/mail/claim"
	shop.Post(claimAll, "", nil).ExpectProblem(http.StatusBadRequest, "idempotency_key_required")
	shop.Post(claimAll, "credit", nil).ExpectProblem(http.StatusUnprocessableEntity, "idempotency_key_reused")
	for range 2 {
		assert.JSONEq(t, `{"claimed": 1, "lines": [{"currency": "gold", "change": 1000, "balance": 1001}], "refused": [], "more": false}`, shop.Post(claimAll, "claim", nil).Body)
	}
	shop.Post("/users/ann/credits", "claim", harness.Object{"amount": 1}).ExpectProblem(http.StatusUnprocessableEntity, "idempotency_key_reused")
	assert.JSONEq(t, `{"claimed": 0, "lines": [], "refused": [], "more": false}`, shop.Post(claimAll, "again", nil).Body)
	assert.Contains(t, shop.Run("campaign", "cancel", "prizes").Stdout, "1 claimed, 1 recalled")
}
