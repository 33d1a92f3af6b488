package e2e

import (
	"context"
	"encoding/csv"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

// exportedRows returns a CSV file's rows, less its header.
func exportedRows(t *testing.T, shop *harness.Instance, path string) [][]string {
	t.Helper()
	body, marked := strings.CutPrefix(shop.Get(path).Expect(http.StatusOK).Body, "\uFEFF")
	require.True(t, marked)
	rows, err := csv.NewReader(strings.NewReader(body)).ReadAll()
	require.NoError(t, err)
	return rows[1:]
}

func TestExportsKeepTextAsTextAndAmountsAsNumbers(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	shop.PutItem("=1+1", 10)
	shop.Credit("007", 100)
	id := shop.Buy("007", "=1+1").Expect(http.StatusCreated).Text("purchase_id")
	shop.Post("/purchases/"+id+"/refund", "back", harness.Object{"reason": "@SUM(A1)"}).Expect(http.StatusCreated)
	system.AwaitEffects()

	sales := exportedRows(t, shop, "/sales.csv")
	require.Len(t, sales, 1)
	assert.Equal(t, []string{"'=1+1", "gold", "1", "1", "10", "1", "1", "10", "0"}, sales[0][1:])
	ledger := exportedRows(t, shop, "/ledger.csv")
	require.Len(t, ledger, 3)
	assert.Equal(t, []string{"purchase", "'007", "gold", "-10", "90", "'=1+1", "1", "", "", "", id, "operator"}, ledger[1][2:])
	assert.Equal(t, []string{"refund", "'007", "gold", "10", "100", "'=1+1", "-1", id, "", "'@SUM(A1)"}, ledger[2][2:12])

	for text, cell := range map[string]string{
		"plain, \"quoted\"": "plain, \"quoted\"", "märz": "märz", "marble1": "marble1", id: id,
		"-1": "'-1", "+1": "'+1", " =1": "' =1", "\t=1": "'\t'=1", "＝1": "'＝1", "'x": "''x",
		"1e5": "'1e5", "76561198000000001": "'76561198000000001", "SEPT2": "'SEPT2", "True": "'True",
		"a;=1": "a;'=1", "a\n-1": "a\n'-1",
	} {
		shop.Post("/users/bob/credits", harness.NewKey(), harness.Object{"amount": 1, "reason": text}).Expect(http.StatusCreated)
		ledger = exportedRows(t, shop, "/ledger.csv")
		assert.Equal(t, cell, ledger[len(ledger)-1][11])
	}
	for _, path := range []string{"/ledger.csv?item_id=x", "/sales.csv?from=yesterday", "/sales.csv?from=0000-01-01", "/sales/items?from=2020-01-02&to=2020-01-01"} {
		shop.Get(path).ExpectProblem(http.StatusBadRequest, "invalid_request")
	}
	shop.Token = harness.ServiceToken
	for _, path := range []string{"/ledger.csv", "/sales.csv", "/sales/items"} {
		shop.Get(path).ExpectProblem(http.StatusForbidden, "forbidden")
	}
}

func TestItemSalesPagesGiveEachLineOnce(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	system.Exec(`
		INSERT INTO sales_daily SELECT DATE '2020-01-01' + day, 1, 0, coalesce('i' || nullif(item, 0), ''), currency, 1, 1e20, 0, 0
		FROM generate_series(0, 4) day, generate_series(0, 200) item, unnest('{gems,gold}'::text[]) currency`)
	for filter, count := range map[string]int{
		"limit=333": 2000, "limit=333&from=2020-01-02&to=2020-01-03": 800, "limit=3&item_id=i7": 10,
		"limit=1&item_id=i7&from=2020-01-05": 2, "to=2019-12-31": 0,
	} {
		var keys []string
		for _, line := range harness.List[map[string]any](shop.Client, "/sales/items?"+filter) {
			keys = append(keys, line["day"].(string)+" "+line["item_id"].(string)+" "+line["currency"].(string))
		}
		assert.Len(t, keys, count, filter)
		assert.True(t, slices.IsSorted(keys), filter)
		assert.Len(t, slices.Compact(keys), count, filter)
	}
	rows := exportedRows(t, shop, "/sales.csv")
	require.Len(t, rows, 2000)
	assert.Equal(t, "100000000000000000000", rows[1999][5])
}

// One entry a minute from the start of 2020, with ids as the shop makes them.
const oldLedgerSQL = `
INSERT INTO ledger (entry_id, created_at, amount, balance, quantity, kind, attempts, user_id, currency, item_id, campaign_id, reason, trace_id, seq, actor)
SELECT (lpad(to_hex(extract(epoch FROM at)::bigint * 1000), 12, '0') || '70008000000000000001')::uuid,
       at, 1, n + 1, 0, 'credit', 1, 'alice', 'gold', '', '', repeat('x', $2), '', n, ''
FROM generate_series(0, $1 - 1) n, LATERAL (SELECT TIMESTAMPTZ '2020-01-01Z' + n * INTERVAL '1 minute' AS at) minute`

func TestLedgerExportCoversWholeDays(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	system.Exec(oldLedgerSQL, 3*24*60, 0)
	rows := exportedRows(t, shop, "/ledger.csv?from=2020-01-02&to=2020-01-02")
	require.Len(t, rows, 24*60)
	assert.Equal(t, "2020-01-02T00:00:00Z", rows[0][1])
	assert.Equal(t, "2020-01-02T23:59:00Z", rows[len(rows)-1][1])
	assert.Empty(t, exportedRows(t, shop, "/ledger.csv?from=2020-01-04"))
}

func TestStalledExportHoldsNoLockAndACutOneIsAnError(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	shop := system.Start()
	system.Exec(oldLedgerSQL, 30_000, 1000) // more than the sockets between can hold
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, shop.URL+"/ledger.csv", nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+harness.OperatorToken)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)

	system.Exec(`SET lock_timeout = '4s'; ALTER TABLE ledger RENAME TO misplaced`)
	body, err := io.ReadAll(response.Body)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Contains(t, string(body[len(body)-100:]), "this export is incomplete")
	shop.Get("/ledger.csv").ExpectProblem(http.StatusInternalServerError, "internal_error")
}
