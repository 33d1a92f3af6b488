package harness

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// An Instance is one `purchased serve`, with a client that holds the operator token.
type Instance struct {
	*Client
	system  *System
	command *exec.Cmd
	log     lockedBuffer
	exited  chan struct{}
}

var listening = regexp.MustCompile(`"msg":"listening","address":"([^"]+)"`)

// Start starts an instance with these flags and waits until it listens. It is
// killed when the test ends.
func (s *System) Start(flags ...string) *Instance {
	s.t.Helper()
	return s.StartWith(nil, flags...)
}

// StartWith is Start with more environment variables.
func (s *System) StartWith(env []string, flags ...string) *Instance {
	s.t.Helper()
	in := &Instance{system: s, command: s.Command(append([]string{"serve"}, flags...)...), exited: make(chan struct{})}
	in.command.Env = append(in.command.Env, env...)
	in.command.Stderr = &in.log
	require.NoError(s.t, in.command.Start())
	go func() {
		_ = in.command.Wait() // Stop reports the exit code
		close(in.exited)
	}()
	s.t.Cleanup(func() {
		in.Kill()
		log := in.Log()
		for _, forbidden := range []string{"DATA RACE", ServiceToken, OperatorToken} {
			assert.NotContains(s.t, log, forbidden)
		}
		if s.t.Failed() {
			s.t.Logf("the end of the log of process %d:\n%s", in.PID(), log[max(0, len(log)-3000):])
		}
	})
	Await(s.t, "the instance listens", func() bool {
		require.False(s.t, in.Exited(), "the instance did not start")
		return listening.MatchString(in.Log())
	})
	in.Client = NewClient(s.t, "http://"+listening.FindStringSubmatch(in.Log())[1])
	return in
}

// Run runs a client command of the binary against this instance.
func (in *Instance) Run(args ...string) Result {
	in.t.Helper()
	return in.system.Run(append(args, "--url", in.URL)...)
}

// Log is all that the instance has logged.
func (in *Instance) Log() string { return in.log.String() }

// PID is the instance's process id.
func (in *Instance) PID() int { return in.command.Process.Pid }

// Exited reports whether the process has ended.
func (in *Instance) Exited() bool {
	select {
	case <-in.exited:
		return true
	default:
		return false
	}
}

// Signal sends a signal, unless the process has ended.
func (in *Instance) Signal(signal os.Signal) { _ = in.command.Process.Signal(signal) }

// Kill sends SIGKILL and waits for the end.
func (in *Instance) Kill() {
	in.Signal(syscall.SIGKILL)
	<-in.exited
}

// Stop sends SIGTERM, waits for the end and returns the exit code.
func (in *Instance) Stop() int {
	in.system.t.Helper()
	in.Signal(syscall.SIGTERM)
	Await(in.system.t, "the instance exits", in.Exited)
	return in.command.ProcessState.ExitCode()
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
