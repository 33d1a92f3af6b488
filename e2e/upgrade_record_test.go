//go:build release

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/testenv"
)

var (
	releaseProgram = flag.String("release.program", "", "a released build of purchased")
	releaseName    = flag.String("release.name", "", "the name of its fixture")
)

// A recorder drives a released build and keeps its answers.
type recorder struct {
	*harness.System
	t         *testing.T
	shop      *harness.Instance
	recording harness.Recording
	purchases []string
}

func newRecorder(t *testing.T) *recorder {
	require.NotEmpty(t, *releaseProgram, "-release.program")
	r := &recorder{System: harness.New(t), t: t}
	r.Program = *releaseProgram
	return r
}

// TestRecordRelease writes a fixture for TestUpgradeOpensWhatEachReleaseLeft.
func TestRecordRelease(t *testing.T) {
	require.NotEmpty(t, *releaseName, "-release.name")
	require.NoError(t, os.MkdirAll(filepath.Join(harness.ReleasesDir(), *releaseName), 0o755))
	r := newRecorder(t)
	r.playStory()
	r.recording.Stored = r.readAll(append(r.holdingPaths(), r.historyPaths()...))
	r.shop.Kill()
	r.writeDatabase()
	r.writeBroker()
	r.writeJSON(harness.ReleaseRecordingFile, r.recording)

	// The released build itself shows what should become of the unfinished work.
	r = newRecorder(t)
	r.recording = r.LoadRelease(*releaseName)
	mailServer := startMailServer(t, false)
	r.restart(mailServer.flag("smtp"))
	r.shop.Post("/outbox/dead/all/redrive", "", harness.Object{}).Expect(http.StatusOK)
	r.awaitCampaign("old-halfway")
	r.awaitNone(`outbox_events`, `outbox_parked`, unhandled("sales"), unhandled("mail"))
	r.awaitCount(2, unhandled("email")) // the one from before e-mail was on, and the skipped one
	r.awaitNone(`email_queue`)
	r.RequireCleanAudit()
	r.recording.Finished = r.readAll(r.holdingPaths())
	r.recording.Mail = map[string][]string{}
	for _, user := range r.recording.Users {
		r.recording.Mail[user] = r.shop.MailNames(user)
	}
	r.recording.Emails = emailNames(mailServer)
	r.recording.Events = (&oldSubscriber{t: t, system: r.System}).read()
	r.writeJSON(harness.ReleaseRecordingFile, r.recording)
}

func (r *recorder) restart(flags ...string) {
	if r.shop != nil {
		require.Zero(r.t, r.shop.Stop())
	}
	r.shop = r.Start(flags...)
	r.shop.Unchecked = true // openapi.yaml describes the present build
}

func (r *recorder) exchange(call harness.Call, status int) (harness.Exchange, harness.Response) {
	r.t.Helper()
	response := r.shop.Do(call).Expect(status)
	exchange := harness.Exchange{Method: call.Method, Path: call.Path, Key: call.Key, Status: status, Answer: response.JSON()}
	if call.Body != nil {
		var err error
		exchange.Body, err = json.Marshal(call.Body)
		require.NoError(r.t, err)
	}
	return exchange, response
}

func (r *recorder) readAll(paths []string) (reads []harness.Exchange) {
	for _, path := range paths {
		read, _ := r.exchange(harness.Call{Method: http.MethodGet, Path: path}, http.StatusOK)
		reads = append(reads, read)
	}
	return reads
}

// holdingPaths have answers with no id or time that finishing the work would make up.
func (r *recorder) holdingPaths() []string {
	paths := []string{"/items", "/sales", "/sales/items", "/sales.csv"}
	for _, campaign := range oldCampaigns {
		paths = append(paths, "/campaigns/"+campaign, "/campaigns/"+campaign+"/failures")
	}
	for _, user := range r.recording.Users {
		paths = append(paths, harness.UserPath(user, "wallet"), harness.UserPath(user, "inventory"))
	}
	return paths
}

func (r *recorder) historyPaths() []string {
	paths := []string{"/ledger.csv", "/outbox/dead", "/outbox/actions", "/users/old-alice/purchases?idempotency_key=buy-potions"}
	for _, user := range r.recording.Users {
		paths = append(paths, harness.UserPath(user, "ledger"), harness.UserPath(user, "purchases"), harness.UserPath(user, "mail"))
	}
	for _, id := range r.purchases {
		paths = append(paths, "/purchases/"+id)
	}
	return paths
}

// Comments, psql's commands, and a setting that PostgreSQL 15 and 16 do not have.
var dumpNoise = regexp.MustCompile(`(?m)^(--.*|\\.*|SET transaction_timeout.*|)\n`)

// Without this, a fixture would change as it ages: its refusals would be pruned, for example.
const resumeClocksSQL = `
-- Retention, leases and retries go on from the moment of loading. Histories keep their times.
DO $$
DECLARE age interval := make_interval(secs => extract(epoch FROM now()) - %d);
BEGIN
    UPDATE public.outcomes SET refused_at = refused_at + age;
    UPDATE public.outbox_events SET appended_at = appended_at + age, due_at = due_at + age, lease_until = lease_until + age;
    UPDATE public.outbox_finished SET appended_at = appended_at + age, finished_at = finished_at + age;
    UPDATE public.email_queue SET queued_at = queued_at + age, due_at = due_at + age;
    UPDATE public.campaign_lanes SET due_at = due_at + age;
END $$;
`

func (r *recorder) writeDatabase() {
	r.Exec(`DO $$ DECLARE trap text; BEGIN
		FOR trap IN SELECT proname FROM pg_proc WHERE proname LIKE 'trap\_%' LOOP
			EXECUTE format('DROP FUNCTION %1$s CASCADE; DROP SEQUENCE %1$s_armed, %1$s_catches', trap);
		END LOOP; END $$`)
	dump := exec.CommandContext(r.t.Context(), "pg_dump", "--no-owner", "--no-privileges", "--rows-per-insert=1000", r.DatabaseURL)
	dump.Stderr = os.Stderr
	script, err := dump.Output()
	require.NoError(r.t, err)
	// A minute ahead, so that every lease and rest has run out.
	recordedAt := r.Count(`SELECT extract(epoch FROM now())::bigint + 60`)
	r.write(harness.ReleaseDatabaseFile, fmt.Appendf(dumpNoise.ReplaceAll(script, nil), resumeClocksSQL, recordedAt))
}

func (r *recorder) writeBroker() {
	broker, err := url.Parse(r.AMQPURL)
	require.NoError(r.t, err)
	management := harness.NewClient(r.t, os.Getenv(testenv.ManagementURLVar))
	management.Token, management.Unchecked = "", true
	contents := harness.BrokerContents{Messages: map[string][]harness.QueuedMessage{}}
	management.Get("/api/definitions" + broker.Path).Expect(http.StatusOK).Decode(&contents)
	for _, queue := range contents.Queues {
		contents.Messages[queue.Name] = takeMessages(r.t, r.System, queue.Name)
		require.NotEmpty(r.t, contents.Messages[queue.Name], queue.Name)
	}
	r.writeJSON(harness.ReleaseBrokerFile, contents)
}

// writeJSON writes a line for each exchange or message, which keeps the files short and their diffs readable.
func (r *recorder) writeJSON(file string, value any) {
	encoded, err := json.Marshal(value)
	require.NoError(r.t, err)
	starts := regexp.MustCompile(`\{"(method|exchange|specversion)":|"(mail|emails|queues|bindings)":`)
	r.write(file, append(starts.ReplaceAll(encoded, []byte("\n$0")), '\n'))
}

func (r *recorder) write(file string, data []byte) {
	require.NoError(r.t, os.WriteFile(filepath.Join(harness.ReleasesDir(), *releaseName, file), data, 0o644))
}

// awaitNone takes what follows FROM in a query.
func (r *recorder) awaitNone(sources ...string) {
	for _, rows := range sources {
		r.awaitCount(0, rows)
	}
}

func (r *recorder) awaitCount(count int, rows string) {
	r.t.Helper()
	harness.Await(r.t, strconv.Itoa(count)+" rows in "+rows, func() bool { return r.Count(`SELECT count(*) FROM `+rows) == count })
}

func unhandled(consumer string) string {
	return `ledger WHERE kind IN ('purchase', 'refund') AND NOT EXISTS (
		SELECT FROM outbox_handled WHERE consumer = '` + consumer + `' AND event_id = entry_id::text)`
}
