//go:build cluster

package e2e

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/devstack"
	"github.com/purchased/purchased/internal/testenv"
)

// Purchases between one step of a test and the next.
const clusterStride = 1000

var clusterLoad = harness.LoadPlan{Seed: 1, Users: 200, Clients: 16, Purchases: 5 * clusterStride, Campaigns: 4}

func TestClusterOfSplitRolesRestartsOneByOneUnderLoad(t *testing.T) {
	system := harness.New(t)
	// Each role runs on two of the three.
	roles := []string{noConsumers, noDispatcher, "--roles=dispatcher,consumers"}
	instances := make([]*harness.Instance, len(roles))
	for i, role := range roles {
		instances[i] = system.Start(role)
	}
	load := system.NewCrowd(instances[:2]...).StartLoad(clusterLoad)
	for i, role := range roles {
		load.AwaitMore(clusterStride)
		require.Zero(t, instances[i].Stop())
		awaitServiceWithEffects(t, system, load)
		instances[i] = system.Start(role)
		load.Use(instances[:2]...)
	}
	load.AwaitMore(clusterStride)
	load.Finish()
	assert.Equal(t, system.Count(`SELECT count(*) FROM ledger WHERE kind IN ('purchase', 'refund') AND operation_id IS NULL`), len(load.Tap.Events()),
		"a clean restart publishes nothing twice")
}

func TestClusterOfBrokersLosesTheLeaderOfItsQueues(t *testing.T) {
	nodes := startBrokerCluster(t, 3)
	var urls []string
	for _, node := range nodes {
		urls = append(urls, node.URL())
	}
	system := harness.On(t, testenv.DatabaseURL(t), urls[0])
	everyNode := "--amqp-url=" + strings.Join(urls, ",")
	load := system.NewCrowd(system.Start(everyNode), system.Start(everyNode)).StartLoad(clusterLoad)
	awaitServiceWithEffects(t, system, load)

	witness := nodes[0]
	for range 2 {
		leader := leaderOf(t, harness.MailQueue, witness, nodes)
		witness = nodes[(slices.Index(nodes, leader)+1)%len(nodes)]
		system.AMQPURL = witness.URL()
		require.NoError(t, leader.Kill())
		awaitServiceWithEffects(t, system, load)
		require.NotSame(t, leader, leaderOf(t, harness.MailQueue, witness, nodes))
		require.NoError(t, leader.Start(t.Context()))
	}
	load.Finish()
}

func TestClusterOfDatabasesPromotesItsSynchronousStandby(t *testing.T) {
	primary := testenv.OwnPostgres(t)
	config := clusterConfig(t)
	config.StandbyOf = primary
	standby, err := devstack.StartPostgres(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, standby.Close()) })

	system := harness.On(t, multiHostURL(t, primary, standby), testenv.AMQPURL(t))
	system.Exec(`ALTER SYSTEM SET synchronous_standby_names = '*'`)
	system.Exec(`SELECT pg_reload_conf()`)
	harness.Await(t, "the standby is synchronous", func() bool {
		return system.Count(`SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'sync'`) == 1
	})
	load := system.NewCrowd(system.Start(), system.Start()).StartLoad(clusterLoad)
	awaitServiceWithEffects(t, system, load)

	resends := load.Resends()
	require.NoError(t, primary.Kill())
	harness.Await(t, "clients are turned away", func() bool { return load.Resends() > resends+clusterLoad.Clients })
	require.NoError(t, standby.Promote(t.Context()))
	system.DB.Reset()
	awaitServiceWithEffects(t, system, load)
	load.Finish()
}

// awaitServiceWithEffects waits until further purchases have been made, and the
// consumers have got as far as those.
func awaitServiceWithEffects(t *testing.T, system *harness.System, load *harness.Load) {
	t.Helper()
	load.AwaitMore(clusterStride)
	made := load.Purchases()
	harness.Await(t, "mail and counters catch up", func() bool {
		return system.Count(`SELECT least(
			(SELECT count(*) FROM mailbox WHERE mail_id = purchase_id),
			(SELECT coalesce(sum(purchases), 0)::bigint FROM sales_daily WHERE item_id = ''))`) >= made
	})
}

func clusterConfig(t *testing.T) devstack.Config {
	return devstack.Config{Dir: testenv.Dir(t), PostgresSettings: map[string]string{"shared_buffers": "128MB", "max_connections": "500"}}
}

func startBrokerCluster(t *testing.T, size int) (nodes []*devstack.RabbitMQ) {
	t.Helper()
	for _, name := range harness.Names("node", size) {
		config := clusterConfig(t)
		if config.NodeName = name; len(nodes) > 0 {
			config.PeerOf = nodes[0]
		}
		node, err := devstack.StartRabbitMQ(t.Context(), config)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, errors.Join(node.Kill(), node.Close())) })
		if config.PeerOf != nil {
			harness.RabbitMQCtl(t, node, "stop_app")
			harness.RabbitMQCtl(t, node, "join_cluster", config.PeerOf.Node())
			harness.RabbitMQCtl(t, node, "start_app")
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func leaderOf(t *testing.T, queue string, witness *devstack.RabbitMQ, nodes []*devstack.RabbitMQ) *devstack.RabbitMQ {
	t.Helper()
	table := harness.RabbitMQCtl(t, witness, "list_queues", "name", "leader")
	at := slices.IndexFunc(nodes, func(node *devstack.RabbitMQ) bool { return strings.Contains(table, queue+"\t"+node.Node()) })
	require.NotEqual(t, -1, at, "%s has no leader:\n%s", queue, table)
	return nodes[at]
}

func multiHostURL(t *testing.T, servers ...*devstack.Postgres) string {
	t.Helper()
	var hosts []string
	var joined *url.URL
	for _, server := range servers {
		parsed, err := url.Parse(server.URL())
		require.NoError(t, err)
		joined, hosts = parsed, append(hosts, parsed.Host)
	}
	joined.Host = strings.Join(hosts, ",")
	return joined.String() + "&target_session_attrs=read-write"
}
