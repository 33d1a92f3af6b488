package harness

import (
	"context"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/devstack"
	"github.com/purchased/purchased/internal/testenv"
)

// PrivateServers may be stopped, frozen and killed. Tests take turns on them.
type PrivateServers struct{ *devstack.Stack }

// NewPrivateServers starts servers that last as long as the test.
func NewPrivateServers(t testing.TB) PrivateServers {
	t.Helper()
	return PrivateServers{testenv.OwnStack(t)}
}

// System returns a system with a new database and an empty virtual host.
func (p PrivateServers) System(t testing.TB) *System {
	t.Helper()
	t.Cleanup(func() {
		if log, err := os.ReadFile(p.RabbitMQ.LogPath()); t.Failed() && err == nil {
			t.Logf("the broker's last complaints:\n%s", lastComplaints(string(log)))
		}
	})
	// The test before may have failed while a server was down.
	require.NoError(t, p.Postgres.Start(t.Context()))
	require.NoError(t, p.RabbitMQ.Start(t.Context()))
	name := "test_" + strings.ToLower(NewKey())
	admin := On(t, p.Postgres.URL(), "")
	admin.Exec("CREATE DATABASE " + name)
	admin.DB.Close()
	p.EmptyBroker(t)
	return On(t, strings.Replace(p.Postgres.URL(), "/postgres?", "/"+name+"?", 1), p.RabbitMQ.URL()+privateVirtualHost)
}

func lastComplaints(log string) string {
	lines := slices.DeleteFunc(strings.Split(log, "\n"), func(line string) bool {
		return !strings.Contains(line, "[error]") && !strings.Contains(line, "[warning]")
	})
	return strings.Join(lines[max(0, len(lines)-40):], "\n")
}

const privateVirtualHost = "private"

// EmptyBroker takes away every queue, exchange and message, as a new disk would.
func (p PrivateServers) EmptyBroker(t testing.TB) {
	t.Helper()
	management := &Client{t: t, URL: p.RabbitMQ.ManagementURL(), Unchecked: true}
	path := "/api/vhosts/" + privateVirtualHost
	management.Do(Call{Method: http.MethodDelete, Path: path}) // 404 the first time
	management.Do(Call{Method: http.MethodPut, Path: path, Header: http.Header{"Content-Type": {"application/json"}}}).Expect(http.StatusCreated)
}

// SaveQueueNames makes the broker write down the queues that it has. RabbitMQ
// does that only after a moment, and a kill in between leaves a new quorum queue
// without a leader for good.
func (p PrivateServers) SaveQueueNames(t testing.TB) {
	t.Helper()
	RabbitMQCtl(t, p.RabbitMQ, "eval", "[dets:sync(Table) || Table <- dets:all()].")
}

// RabbitMQCtl runs a rabbitmqctl command that must succeed.
func RabbitMQCtl(t testing.TB, node *devstack.RabbitMQ, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	output, err := node.Ctl(ctx, args...)
	require.NoError(t, err)
	return output
}
