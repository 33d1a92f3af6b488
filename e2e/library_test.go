package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

func TestAnotherModuleCanUseTxretryAndOutboxAlone(t *testing.T) {
	t.Parallel()
	const module = "github.com/purchased/purchased"
	system, dir := harness.New(t), t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), 3*harness.Patience)
	defer cancel()
	run := func(name string, args ...string) string {
		command := exec.CommandContext(ctx, name, args...)
		// The log is kept apart: a consumer may meet its new queue before that has a leader, and say so.
		var log strings.Builder
		command.Dir, command.Stderr = dir, &log
		output, err := command.Output()
		require.NoError(t, err, "%s%s", output, &log)
		return string(output)
	}
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/club")))
	run("cp", filepath.Join(harness.Root(), "go.sum"), ".") // so that nothing is fetched
	run("go", "mod", "init", "example.com/club")
	run("go", "mod", "edit", "-require", module+"@v0.0.0", "-replace", module+"="+harness.Root())
	run("go", "build", "-mod=mod", "-o", "club", ".")

	// The application's own tables and goose history are there first.
	system.Exec(`CREATE TABLE members (name text, greetings int); CREATE TABLE goose_db_version AS SELECT 77 AS version_id`)
	assert.Equal(t, "delivered twice\n", run("./club", system.DatabaseURL, system.AMQPURL))
	assert.Equal(t, 1, system.Count(`SELECT greetings FROM members`))
	assert.Equal(t, 2, system.Count(`SELECT count(*) FROM pg_tables WHERE schemaname = 'public' AND tablename NOT LIKE 'outbox\_%'`))

	for compiled := range strings.FieldsSeq(run("go", "list", "-deps", ".")) {
		assert.NotRegexp(t, `labstack|opentelemetry|^`+module+`/(purchase|notifier|metrics|migrations)`, compiled)
	}
}
