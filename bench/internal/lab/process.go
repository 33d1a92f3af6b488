package lab

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const startTimeout = time.Minute

// A Service is a running purchased or peer.
type Service struct {
	Address string
	// ReadyAt is when it first answered.
	ReadyAt time.Time

	token  string
	cmd    *exec.Cmd
	exited chan struct{}
}

// command leaves out the caller's own settings, which are meant for another service.
func (l *Lab) command(ctx context.Context, db *Database, argv []string, env ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "PURCHASED_") || strings.HasPrefix(variable, "OTEL_")
	})
	cmd.Env = slices.Concat(inherited, l.Env, env, []string{
		"PURCHASED_DATABASE_URL=" + db.URL, "PURCHASED_AMQP_URL=" + l.AMQPURL,
		"PURCHASED_SERVICE_TOKEN=" + l.ServiceToken, "PURCHASED_OPERATOR_TOKEN=" + l.OperatorToken,
	})
	return cmd
}

// Start runs a program that serves HTTP, and waits until it answers.
func (l *Lab) Start(ctx context.Context, db *Database, argv ...string) (*Service, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Service{Address: listener.Addr().String(), token: l.OperatorToken, exited: make(chan struct{})}
	_ = listener.Close() // it only reserved the port
	s.cmd = l.command(ctx, db, argv, "PURCHASED_LISTEN="+s.Address)
	s.cmd.Stderr = &complaints{}
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = s.cmd.Wait() // an early exit shows as a failed request
		close(s.exited)
	}()
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); {
		s.ReadyAt = time.Now()
		if _, err = s.Call(ctx, Call{Method: http.MethodGet, Path: "/healthz"}); err == nil {
			return s, nil
		}
		select {
		case <-s.exited:
			return nil, fmt.Errorf("%v ended while starting: %v", argv, s.cmd.ProcessState)
		case <-time.After(shortestPause):
		}
	}
	s.Kill()
	return nil, fmt.Errorf("%v did not start: %w", argv, err)
}

// complaints shows a program's log without its routine lines.
type complaints struct{ unfinished []byte }

func (c *complaints) Write(text []byte) (int, error) {
	c.unfinished = append(c.unfinished, text...)
	for {
		line, rest, whole := bytes.Cut(c.unfinished, []byte("\n"))
		if !whole {
			return len(text), nil
		}
		if !bytes.Contains(line, []byte(`"level":"INFO"`)) {
			fmt.Fprintf(os.Stderr, "%s\n", line)
		}
		c.unfinished = rest
	}
}

// Stop ends the program in good order.
func (s *Service) Stop() { s.end(syscall.SIGTERM) }

// Kill ends the program at once, for when its database is not needed again.
func (s *Service) Kill() { s.end(syscall.SIGKILL) }

func (s *Service) end(signal syscall.Signal) {
	_ = s.cmd.Process.Signal(signal) // it may have ended already
	<-s.exited
}

// Memory is the program's resident memory.
func (s *Service) Memory() Memory { return memoryOf(s.cmd.Process.Pid) }

// A Finished is what a command took.
type Finished struct {
	Took time.Duration
	// PeakMB is sampled, so it is 0 for a command that ends at once.
	PeakMB float64
}

// Command runs a program to its end, as a client of service if that is set. It
// fails unless the program succeeds.
func (l *Lab) Command(ctx context.Context, db *Database, service *Service, argv ...string) (done Finished, err error) {
	cmd := l.command(ctx, db, argv)
	if service != nil {
		cmd.Env = append(cmd.Env, "PURCHASED_URL=http://"+service.Address)
	}
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return done, err
	}
	done.PeakMB, err = peakDuring(func() float64 { return memoryOf(cmd.Process.Pid).PeakMB }, cmd.Wait)
	if done.Took = time.Since(started); err != nil {
		return done, fmt.Errorf("%v: %w\n%.2000s", argv, err, output.Bytes())
	}
	return done, nil
}

// Watch times work, and samples the service's memory meanwhile.
func (s *Service) Watch(work func() error) (done Finished, err error) {
	started := time.Now()
	done.PeakMB, err = peakDuring(func() float64 { return s.Memory().NowMB }, work)
	done.Took = time.Since(started)
	return done, err
}

func peakDuring(sample func() float64, work func() error) (peak float64, err error) {
	finished := make(chan error)
	go func() { finished <- work() }()
	for ticks := time.Tick(20 * time.Millisecond); ; {
		select {
		case err := <-finished:
			return max(peak, sample()), err
		case <-ticks:
			peak = max(peak, sample())
		}
	}
}
