package devstack

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// startTimeout leaves room for crash recovery on a busy machine.
	startTimeout = 5 * time.Minute
	// stopTimeout is how long a clean shutdown may take before it is cut short.
	stopTimeout = 20 * time.Second
)

// server is a program that can be stopped, killed and started again.
type server struct {
	program    program
	stopSignal syscall.Signal
	ready      func(context.Context) error
	// tidy, if set, clears what a crash leaves in the way of the next start.
	tidy func() error

	mu      sync.Mutex
	current *process
}

// Start starts the server again after Stop or Kill, with the same port and
// data, and waits until it accepts connections. If it runs, nothing happens.
func (s *server) Start(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running() {
		return nil
	}
	if s.tidy != nil {
		if err := s.tidy(); err != nil {
			return err
		}
	}
	proc, err := s.program.start(ctx)
	if err != nil {
		return err
	}
	s.current = proc
	if err := s.awaitReady(ctx, proc); err != nil {
		s.program.abort(proc.pid)
		if ctx.Err() == nil {
			err = s.program.failure(err)
		}
		return errors.Join(err, s.awaitGone(context.WithoutCancel(ctx)))
	}
	return nil
}

func (s *server) awaitReady(ctx context.Context, proc *process) error {
	ctx, cancelTimeout := context.WithTimeout(ctx, startTimeout)
	defer cancelTimeout()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	return poll(ctx, func(ctx context.Context) error {
		if !proc.running() {
			cancel(errors.New("it exited while starting"))
		}
		return s.ready(ctx)
	})
}

// Stop shuts the server down cleanly and waits until it is gone.
func (s *server) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.running() {
		return nil
	}
	_ = syscall.Kill(s.current.pid, s.stopSignal)
	select {
	case <-s.current.exited:
	case <-time.After(stopTimeout):
		// Nothing is lost: the next start recovers from the server's own log.
		s.program.abort(s.current.pid)
	}
	return s.awaitGone(context.Background())
}

// Kill sends SIGKILL to every process of the server and waits until they are
// gone.
func (s *server) Kill() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.running() {
		return nil
	}
	// PostgreSQL's children leave its process group, so they are listed, with
	// the parent frozen to keep it from forking more.
	ctx, pid := context.Background(), s.current.pid
	_ = syscall.Kill(pid, syscall.SIGSTOP)
	children, err := childrenOf(ctx, pid)
	for _, target := range append(children, -pid) {
		_ = syscall.Kill(target, syscall.SIGKILL)
	}
	return errors.Join(err, s.awaitGone(ctx))
}

// PID is the server's main process, or 0 while it is down.
func (s *server) PID() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.running() {
		return 0
	}
	return s.current.pid
}

// LogPath is the file that receives the server's log.
func (s *server) LogPath() string { return s.program.logPath() }

func (s *server) running() bool { return s.current != nil && s.current.running() }

func (s *server) awaitGone(ctx context.Context) error {
	lock, err := s.program.lockWhenGone(ctx)
	if err != nil {
		return err
	}
	<-s.current.exited
	return lock.Close()
}

func childrenOf(ctx context.Context, parent int) ([]int, error) {
	table, err := exec.CommandContext(ctx, "ps", "-A", "-o", "pid=", "-o", "ppid=").Output()
	if err != nil {
		return nil, fmt.Errorf("list the children of process %d: %w", parent, err)
	}
	var children []int
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		if len(fields) != 2 || fields[1] != strconv.Itoa(parent) {
			continue
		}
		if pid, err := strconv.Atoi(fields[0]); err == nil {
			children = append(children, pid)
		}
	}
	return children, nil
}
