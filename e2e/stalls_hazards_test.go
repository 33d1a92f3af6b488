package e2e

import (
	"math/rand/v2"

	"github.com/purchased/purchased/e2e/harness"
)

// The storm's stalls: faults in which nothing fails, and something waits.
var (
	// It is never healed: only an instance's watchdog frees the session's locks.
	tornBatch = hazard{"silence a link in mid-batch", 2, func(s *storm, side int, _ *rand.Rand) func() {
		silenceInMidBatch(s.toDatabase[side])
		return func() {}
	}}
	// It takes many sales to do harm, so it outlasts its turn and ends by a timeout.
	serializableNeighbour = hazard{"leave a serializable writer open in another database", 1, func(s *storm, _ int, _ *rand.Rand) func() {
		leaveOpen(s.t, harness.On(s.t, s.servers.Postgres.URL(), ""), `
			SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; SET idle_in_transaction_session_timeout = '20s';
			CREATE TABLE neighbour_`+harness.NewKey()+` AS SELECT 1 AS n`)
		return func() {}
	}}
	lockedMailbox = hazard{"lock the mailbox", 4, func(s *storm, _ int, _ *rand.Rand) func() {
		return leaveOpen(s.t, s.System, `LOCK TABLE mailbox`)
	}}
	// SKIP_LOCKED, or it would wait for a locked mailbox that is freed only after it.
	openAnalyze = hazard{"leave an ANALYZE open", 3, func(s *storm, _ int, _ *rand.Rand) func() {
		return leaveOpen(s.t, s.System, `ANALYZE (SKIP_LOCKED)`)
	}}
	readOnlySpell = hazard{"make the database read-only", 3, func(s *storm, _ int, _ *rand.Rand) func() {
		setReadOnly(s.System, "on", true)
		return func() { setReadOnly(s.System, "off", false) }
	}}
)
