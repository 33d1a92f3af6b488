package httpapi

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/campaign"
	"github.com/purchased/purchased/internal/ops"
	"github.com/purchased/purchased/internal/telemetry"
)

// The test of roles goes by openapi.yaml, so no route may be missing from it.
func TestTheContractHasEveryRoute(t *testing.T) {
	contract, err := openapi3.NewLoader().LoadFromFile("../../openapi.yaml")
	require.NoError(t, err)
	var documented, served []string
	for path, item := range contract.Paths.Map() {
		for method := range item.Operations() {
			documented = append(documented, method+" "+regexp.MustCompile(`\{(\w+)\}`).ReplaceAllString(path, ":$1"))
		}
	}
	router := New(Config{Office: &ops.Office{Campaigns: &campaign.Store{}}, Telemetry: &telemetry.Telemetry{}}).(*echo.Echo)
	for _, route := range router.Routes() {
		if route.Method != http.MethodHead {
			served = append(served, route.Method+" "+route.Path)
		}
	}
	assert.ElementsMatch(t, documented, served)
}
