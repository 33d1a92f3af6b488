package e2e

import (
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

func TestThePrivilegesInTheManualAreEnough(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	address, err := url.Parse(system.DatabaseURL)
	require.NoError(t, err)
	database, password := address.Path[1:], harness.NewKey()
	role := database + "_role"
	system.Exec(`CREATE ROLE ` + role + ` LOGIN PASSWORD '` + password + `'`)
	t.Cleanup(func() { system.Exec(`DROP OWNED BY ` + role + ` CASCADE; DROP ROLE ` + role) })
	address.User = url.UserPassword(role, password)
	system.DatabaseURL = address.String()

	assert.Contains(t, system.Run("migrate").Stderr, "the role needs USAGE and CREATE on its schema")

	manual, err := os.ReadFile("../docs/deployment.md")
	require.NoError(t, err)
	system.Exec(`REVOKE ALL ON DATABASE ` + database + ` FROM PUBLIC; REVOKE ALL ON SCHEMA public FROM PUBLIC`)
	for _, grant := range regexp.MustCompile(`(?m)^GRANT .*;$`).FindAllString(string(manual), -1) {
		system.Exec(strings.NewReplacer("shop", database, "purchased", role).Replace(grant))
	}
	shop := system.Start()
	shop.PutItem("potion", 0, harness.Object{"stock": 1})
	shop.Buy("ann", "potion").Expect(http.StatusCreated)
	shop.Put("/campaigns/gift", harness.Object{"subject": "Hello", "body": "A gift", "reward": harness.Object{"currencies": harness.Object{"gold": 5}}}).Expect(http.StatusOK)
	shop.Post("/campaigns/gift/recipients", "", "user_id\nann\n").Expect(http.StatusOK)
	shop.Post("/campaigns/gift/start", "", nil).Expect(http.StatusOK)
	harness.Await(t, "both mails arrive", func() bool { return len(shop.Mail("ann")) == 2 })
	awaitCleanAudit(t, system)
	assert.Zero(t, shop.Stop())
	assert.NotContains(t, shop.Log(), "42501", "a privilege was missing")
}
