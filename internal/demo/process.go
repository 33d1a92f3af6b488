package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"syscall"

	"github.com/purchased/purchased/txretry"
)

// The demo and its child talk in lines of JSON: a job and then orders go in,
// and notes come out. The job has passwords, so it is not on the command line.
type (
	job struct {
		Place  place
		Design Design
	}
	order struct {
		User        string
		DieOnCommit bool
	}
	// A note tells of an attempt. An empty one says that the child is ready for an order.
	note struct{ Attempt txretry.Outcome }
)

// A child is the process that takes purchases. It is started again after each kill.
type child struct {
	command []string
	job     job
	tally   *PurchaseResult

	process *exec.Cmd // nil unless it runs
	orders  *json.Encoder
	notes   *json.Decoder
	stderr  bytes.Buffer
	doomed  bool
}

// start returns when the child is ready for an order.
func (c *child) start(ctx context.Context) error {
	if c.process != nil {
		return nil
	}
	process := exec.CommandContext(ctx, c.command[0], c.command[1:]...)
	process.Stderr = &c.stderr
	in, err := process.StdinPipe()
	if err != nil {
		return err
	}
	out, err := process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	c.process, c.orders, c.notes, c.doomed = process, json.NewEncoder(in), json.NewDecoder(out), false
	if err := c.orders.Encode(c.job); err != nil {
		return err
	}
	return c.finish()
}

func (c *child) send(o order) error {
	c.doomed = o.DieOnCommit
	return c.orders.Encode(o)
}

// finish counts attempts until the child is ready again, or dead.
func (c *child) finish() error {
	for {
		var n note
		if c.notes.Decode(&n) != nil {
			return c.bury()
		}
		if n.Attempt == "" {
			return nil
		}
		c.tally.Attempts++
		if n.Attempt == txretry.Retried {
			c.tally.Conflicts++
		}
	}
}

func (c *child) bury() error {
	process := c.process
	c.process = nil
	_ = process.Wait() // its state is read below
	if status, _ := process.ProcessState.Sys().(syscall.WaitStatus); !c.doomed || status.Signal() != syscall.SIGKILL {
		return fmt.Errorf("the child process ended with %v: %s", process.ProcessState, &c.stderr)
	}
	c.tally.Kills++
	return nil
}

func (c *child) stop() {
	if c.process != nil {
		_ = c.process.Process.Kill() // it may have ended already
		_ = c.process.Wait()
	}
}
