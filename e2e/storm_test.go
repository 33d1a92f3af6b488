package e2e

import (
	"flag"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/testenv"
)

var stormSeed = flag.Uint64("storm.seed", 0, "repeats a storm's schedule; 0 draws a new one")

// A hazard is a kind of fault. Strike begins one, and returns what ends it.
type hazard struct {
	name string
	// weight is its share of a long storm. Servers are slow to start, so they die seldom.
	weight int
	strike func(s *storm, side int, random *rand.Rand) (heal func())
}

// Hazards that overlap begin in this order and end in the reverse, as the
// earlier ones need the database to do either.
var hazards = []hazard{
	{"kill an instance", 10, func(s *storm, side int, _ *rand.Rand) func() {
		s.instances[side].Kill()
		return func() { s.start(side) }
	}},
	{"stop an instance", 4, func(s *storm, side int, _ *rand.Rand) func() {
		assert.Zero(s.t, s.instances[side].Stop())
		return func() { s.start(side) }
	}},
	{"freeze an instance", 8, func(s *storm, side int, _ *rand.Rand) func() {
		return freezeProcesses(s.instances[side].PID())
	}},
	{"lock a user", 8, func(s *storm, _ int, random *rand.Rand) func() { return s.LockUsers(s.load.AnyUser(random)) }},
	{"raise conflicts", 12, func(s *storm, _ int, random *rand.Rand) func() {
		trap := s.conflicts[random.IntN(len(s.conflicts))]
		trap.Arm()
		return trap.Disarm
	}},
	{"lose a COMMIT or its reply", 12, func(s *storm, side int, random *rand.Rand) func() {
		return loseNext(s.toDatabase[side], testenv.Contains("purchase.completed"), random)
	}},
	{"lose publishes or their confirms", 10, func(s *storm, side int, random *rand.Rand) func() {
		return loseNext(s.toBroker[side], carriesEvent, random)
	}},
	{"cut a database link", 9, func(s *storm, side int, _ *rand.Rand) func() { return cutLink(s.toDatabase[side]) }},
	{"cut a broker link", 9, func(s *storm, side int, _ *rand.Rand) func() { return cutLink(s.toBroker[side]) }},
	{"silence a database link", 4, func(s *storm, side int, _ *rand.Rand) func() { return silenceLink(s.toDatabase[side]) }},
	{"silence a broker link", 5, func(s *storm, side int, _ *rand.Rand) func() { return silenceLink(s.toBroker[side]) }},
	tornBatch, serializableNeighbour, lockedMailbox, openAnalyze, readOnlySpell,
	{"wipe the broker's disk", 2, func(s *storm, _ int, _ *rand.Rand) func() { return s.wipeBroker() }},
	{"purge our queues", 4, func(s *storm, _ int, _ *rand.Rand) func() { return s.emptyQueues() }},
	{"fill a subscriber's queue", 4, func(s *storm, _ int, _ *rand.Rand) func() { return bindFullQueue(s.t, s.System) }},
	{"freeze the broker", 3, func(s *storm, _ int, _ *rand.Rand) func() { return freezeProcesses(s.servers.RabbitMQ.PID()) }},
	{"kill the broker", 2, func(s *storm, _ int, _ *rand.Rand) func() {
		s.saveQueues()
		require.NoError(s.t, s.servers.RabbitMQ.Kill())
		return func() { require.NoError(s.t, s.servers.RabbitMQ.Start(s.t.Context())) }
	}},
	{"freeze the database", 2, func(s *storm, _ int, _ *rand.Rand) func() {
		rows, _ := s.DB.Query(s.t.Context(), `SELECT pid FROM pg_stat_activity`)
		backends, err := pgx.CollectRows(rows, pgx.RowTo[int])
		require.NoError(s.t, err)
		return freezeProcesses(append(backends, s.servers.Postgres.PID())...)
	}},
	{"kill the database", 2, func(s *storm, _ int, _ *rand.Rand) func() {
		require.NoError(s.t, s.servers.Postgres.Kill())
		return func() {
			require.NoError(s.t, s.servers.Postgres.Start(s.t.Context()))
			s.DB.Reset()
		}
	}},
}

func freezeProcesses(pids ...int) (thaw func()) {
	signal := func(signal syscall.Signal) {
		for _, pid := range pids {
			if pid > 0 { // a server that is down has the id 0, which would mean our own group
				_ = syscall.Kill(pid, signal)
			}
		}
	}
	signal(syscall.SIGSTOP)
	return func() { signal(syscall.SIGCONT) }
}

// loseNext loses the next matching write or its answer, however late that comes.
func loseNext(link *testenv.Proxy, match func([]byte) bool, random *rand.Rand) (nothingToHeal func()) {
	link.Inject(testenv.Fault{Match: match, Action: []testenv.Action{testenv.Cut, testenv.LoseReply}[random.IntN(2)]})
	return func() {}
}

func cutLink(link *testenv.Proxy) (mend func()) {
	link.Refuse()
	link.Cut()
	return link.Accept
}

func silenceLink(link *testenv.Proxy) (resume func()) {
	link.Silence()
	return link.Resume
}

// wipeBroker reads the tap first, as nothing promises a subscriber what its own queue has lost.
func (s *storm) wipeBroker() (nothingToHeal func()) {
	for _, link := range s.toBroker {
		defer cutLink(link)()
	}
	s.load.Tap.Events()
	s.servers.EmptyBroker(s.t)
	s.load.Tap.Declare()
	s.queuesSaved = false
	return func() {}
}

// saveQueues comes before a kill of the broker, which would leave a new queue without a leader.
func (s *storm) saveQueues() {
	if s.queuesSaved {
		return
	}
	harness.Await(s.t, "the queues are declared", func() (declared bool) {
		s.OnBroker(func(channel *amqp.Channel) {
			_, err := channel.QueueDeclarePassive(harness.SalesQueue, true, false, false, false, nil)
			declared = err == nil
		})
		return declared
	})
	s.servers.SaveQueueNames(s.t)
	s.queuesSaved = true
}

// emptyQueues purges them, and keeps discarding messages: our consumers leave a purge little to take.
func (s *storm) emptyQueues() (stop func()) {
	conn, err := amqp.Dial(s.AMQPURL)
	require.NoError(s.t, err)
	channel, err := conn.Channel()
	require.NoError(s.t, err)
	for _, queue := range ownQueues {
		if _, err := channel.QueuePurge(queue, false); err == nil { // just after a wipe, there may be no queue
			_, err = channel.Consume(queue, "", true, false, false, false, nil)
			require.NoError(s.t, err)
		}
	}
	return func() { _ = conn.Close() } // the broker may have been killed meanwhile
}

// A storm is two instances under load, each with its own links to the servers.
type storm struct {
	*harness.System
	t                    *testing.T
	servers              harness.PrivateServers
	instances            [2]*harness.Instance
	toDatabase, toBroker [2]*testenv.Proxy
	conflicts            []*harness.Trap
	queuesSaved          bool
	load                 *harness.Load
}

const (
	stormLease       = 2 * time.Second
	stormPublishWait = stormLease * 3 / 4
	usualFaultLength = 400 * time.Millisecond
)

func (s *storm) start(side int) {
	s.instances[side] = s.Start("--database-url", s.toDatabase[side].URL(), "--amqp-url", s.toBroker[side].URL(),
		"--outbox-lease", stormLease.String(), "--outbox-publish-timeout", stormPublishWait.String())
	if s.load != nil {
		s.load.Use(s.instances[:]...)
	}
}

// beginAsReleased upgrades the shop that the first release left, and finishes its work.
func (s *storm) beginAsReleased() harness.Sales {
	recording := s.LoadRelease(harness.FirstRelease)
	upgraded := s.Start(startMailServer(s.t, false).flag("smtp"))
	upgraded.FinishRelease(recording)
	awaitCleanAudit(s.t, s.System)
	s.AwaitEffects()
	sales := upgraded.Sales()
	require.Zero(s.t, upgraded.Stop())
	s.OnBroker(func(channel *amqp.Channel) {
		for _, unread := range []string{harness.SubscriberQueue, "purchased.email"} {
			_, err := channel.QueueDelete(unread, false, false, false)
			require.NoError(s.t, err)
		}
	})
	return sales
}

// runStorm strikes with the listed hazards in a random order, spread over the plan's purchases.
func runStorm(t *testing.T, servers harness.PrivateServers, plan harness.LoadPlan, deck []int) {
	if plan.Seed = *stormSeed; plan.Seed == 0 {
		plan.Seed = 1 + rand.Uint64N(1e9)
	}
	t.Logf("seed %d", plan.Seed)
	s := &storm{System: servers.System(t), t: t, servers: servers}
	earlierSales := s.beginAsReleased()
	for side := range s.instances {
		s.toDatabase[side], s.toBroker[side] = testenv.NewProxy(t, s.DatabaseURL), testenv.NewProxy(t, s.AMQPURL)
		s.start(side)
	}
	for _, snare := range []harness.Snare{
		{On: "INSERT ON ledger", Raise: harness.SerializationFailure, AtCommit: true},
		{On: "UPDATE ON wallets", Raise: harness.Deadlock},
		{On: "INSERT ON outbox_handled", Raise: harness.Deadlock},
	} {
		snare.When = "random() < 0.03"
		trap := s.SetTrap(snare)
		trap.Disarm()
		s.conflicts = append(s.conflicts, trap)
	}
	crowd := s.NewCrowd(s.instances[:]...)
	crowd.EarlierSales = earlierSales
	s.load = crowd.StartLoad(plan)
	s.AwaitConsumers(harness.MailQueue, len(s.instances))

	var reader feedReader
	began, random := time.Now(), rand.New(rand.NewPCG(plan.Seed, 0))
	random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	for struck := 0; struck < len(deck); {
		s.load.AwaitPurchases(max(s.load.Purchases()+plan.Clients, plan.Purchases*(struck+1)/(len(deck)+1)))
		together := deck[struck : struck+1]
		if next := struck + 1; random.IntN(4) == 0 && next < len(deck) && canOverlap(deck[struck], deck[next]) {
			together = deck[struck : next+1]
		}
		s.strike(together, random)
		struck += len(together)
		reader.readOn(s.instances[0].Client)
	}
	s.load.AwaitPurchases(plan.Purchases)
	lasted := time.Since(began).Round(time.Second)

	s.load.Finish()
	reader.requireComplete(t, s.System, s.instances[0].Client)
	assert.Positive(t, s.load.Resends(), "no fault reached a client")
	t.Logf("seed %d: %d faults over %d purchases, and %d operations in all, in %v; %d requests were sent again",
		plan.Seed, len(deck), s.load.Purchases(), s.Count(`SELECT count(*) FROM ledger WHERE operation_id IS NULL`), lasted, s.load.Resends())
}

// canOverlap keeps two hazards off one instance's process.
func canOverlap(a, b int) bool {
	const onInstances = 3
	return a != b && max(a, b) >= onInstances
}

func (s *storm) strike(together []int, random *rand.Rand) {
	length := time.Duration(random.Int64N(int64(usualFaultLength)))
	if random.IntN(10) == 0 {
		length += stormLease
	}
	side := random.IntN(len(s.instances))
	for _, index := range slices.Sorted(slices.Values(together)) {
		side = 1 - side // a fault on the link of a dead instance would be none
		s.t.Logf("at %d purchases: %s (side %d) for %v", s.load.Purchases(), hazards[index].name, side, length.Round(time.Millisecond))
		defer hazards[index].strike(s, side, random)()
	}
	time.Sleep(length)
}

// shortStorm meets each hazard once.
func shortStorm(t *testing.T, servers harness.PrivateServers) {
	deck := make([]int, len(hazards))
	for i := range deck {
		deck[i] = i
	}
	runStorm(t, servers, harness.LoadPlan{Users: 60, Clients: 8, Purchases: 2000, Campaigns: 2}, deck)
}
