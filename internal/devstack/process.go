package devstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	pollInterval = 25 * time.Millisecond
	// exitTimeout is how long processes get to vanish after a fatal signal.
	exitTimeout = 30 * time.Second
)

// watchdogScript signals the process group $2 when its input ends. Only we
// hold the other end of that pipe, so it ends when we die, however we die.
const watchdogScript = `read -r line; kill -"$1" -"$2"`

// program says how to run a process.
type program struct {
	// name is the stem of the log and lock files in dir.
	name string
	dir  *serverDir
	argv []string
	env  []string
	user *syscall.Credential
	// abortSignal ends the process and its children at once.
	abortSignal syscall.Signal
}

func (p program) logPath() string { return p.dir.path(p.name + ".log") }

// lockPath names a lock that the process and its children inherit. It is free
// exactly when all of them are gone, which a pid file cannot tell.
func (p program) lockPath() string { return p.dir.path(p.name + ".lock") }

// process is one run of a program.
type process struct {
	pid    int
	exited chan struct{}
	// err is set before exited is closed.
	err error
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p program) start(ctx context.Context) (*process, error) {
	lock, err := p.evictSurvivor(ctx)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	log, err := os.OpenFile(p.logPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	outliving := context.WithoutCancel(ctx)
	cmd := exec.CommandContext(outliving, p.argv[0], p.argv[1:]...)
	cmd.Dir, cmd.Env = p.dir.root, p.env
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: p.user}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", p.name, err)
	}
	proc := &process{pid: cmd.Process.Pid, exited: make(chan struct{})}

	watchdog, err := p.watch(outliving, proc.pid)
	if err != nil {
		p.abort(proc.pid)
		_ = cmd.Wait()
		return nil, fmt.Errorf("watch %s: %w", p.name, err)
	}
	go func() {
		proc.err = cmd.Wait()
		_ = watchdog.Process.Kill()
		_ = watchdog.Wait()
		close(proc.exited)
	}()
	return proc, nil
}

// watch sees to it that pid is ended if we die: at once by a watchdog, or,
// should that die with us, by the next run.
func (p program) watch(ctx context.Context, pid int) (*exec.Cmd, error) {
	if err := os.WriteFile(p.lockPath(), []byte(strconv.Itoa(pid)), 0o600); err != nil {
		return nil, err
	}
	watchdog := exec.CommandContext(ctx, "/bin/sh", "-c", watchdogScript,
		p.name+"-watchdog", strconv.Itoa(int(p.abortSignal)), strconv.Itoa(pid))
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := watchdog.StdinPipe(); err != nil {
		return nil, err
	}
	return watchdog, watchdog.Start()
}

func (p program) abort(pid int) { _ = syscall.Kill(-pid, p.abortSignal) }

// evictSurvivor ends what an earlier run left alive, and takes its lock.
func (p program) evictSurvivor(ctx context.Context) (*os.File, error) {
	lock, err := tryLock(p.lockPath())
	if !errors.Is(err, ErrInUse) {
		return lock, err
	}
	recorded, _ := os.ReadFile(p.lockPath())
	if pid, err := strconv.Atoi(string(recorded)); err == nil && pid > 1 {
		p.abort(pid)
	}
	return p.lockWhenGone(ctx)
}

func (p program) lockWhenGone(ctx context.Context) (lock *os.File, err error) {
	ctx, cancel := context.WithTimeout(ctx, exitTimeout)
	defer cancel()
	err = poll(ctx, func(context.Context) (err error) {
		lock, err = tryLock(p.lockPath())
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("wait for the %s processes of %s to end: %w", p.name, p.dir.root, err)
	}
	return lock, nil
}

// run runs the program to its end.
func (p program) run(ctx context.Context) error {
	proc, err := p.start(ctx)
	if err != nil {
		return err
	}
	select {
	case <-proc.exited:
	case <-ctx.Done():
		p.abort(proc.pid)
		<-proc.exited
		return ctx.Err()
	}
	if proc.err != nil {
		return p.failure(proc.err)
	}
	return nil
}

// failure adds the end of the log, where the program gives its reason.
func (p program) failure(err error) error {
	const tailBytes = 2000
	log, _ := os.ReadFile(p.logPath())
	tail := strings.TrimSpace(string(log[max(0, len(log)-tailBytes):]))
	return fmt.Errorf("%s failed: %w; %s ends with:\n%s", p.name, err, p.logPath(), tail)
}

// poll calls try until it succeeds or ctx ends.
func poll(ctx context.Context, try func(context.Context) error) error {
	for {
		err := try(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (%w)", context.Cause(ctx), err)
		case <-time.After(pollInterval):
		}
	}
}
