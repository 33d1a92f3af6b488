package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

func TestAlertsNameServedMetricsAndSeeMissingConsumers(t *testing.T) {
	t.Parallel()
	system, smtpFlag := harness.New(t), startMailServer(t, false).flag("smtp")
	shop := system.Start("--roles=api,dispatcher", smtpFlag)
	shop.PutItem("potion", 0)
	shop.Buy("alice", "potion").Expect(http.StatusCreated)
	harness.Await(t, "the gauges are served", func() bool { return strings.Contains(shop.Get("/metrics").Body, "\nemail_lag_seconds") })
	for _, consumer := range []string{"mail", "sales", "email"} {
		harness.Await(t, consumer+" lags", func() bool { return shop.Metric(`consumer_lag_seconds{consumer="`+consumer+`"}`) > 0 })
	}

	rules, err := os.ReadFile(filepath.Join(harness.Root(), "deploy", "alerts.yml"))
	require.NoError(t, err)
	selectors := regexp.MustCompile(`expr: .*?\(([a-z]+_[a-z_]+(?:\{\w+=".*?"\})?)`).FindAllStringSubmatch(string(rules), -1)
	require.Len(t, selectors, strings.Count(string(rules), "- alert:"))
	served := shop.Get("/metrics").Body
	for _, selector := range selectors {
		assert.Regexp(t, `(?m)^`+regexp.QuoteMeta(selector[1])+`[ {]`, served)
	}

	system.Start("--roles=consumers", smtpFlag)
	harness.Await(t, "no consumer lags", func() bool { return shop.Metric("consumer_lag_seconds") == 0 })
}
