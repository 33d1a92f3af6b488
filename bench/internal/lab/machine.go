package lab

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
)

const megabyte = 1e6

// Memory is resident memory. Like CPU, it is zero on a system without /proc.
type Memory struct{ NowMB, PeakMB float64 }

func memoryOf(pid int) Memory {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return Memory{}
	}
	status, _ := process.NewStatus()
	return Memory{NowMB: float64(status.VmRSS) / megabyte, PeakMB: float64(status.VmHWM) / megabyte}
}

// CPU is processor time, in seconds unless it has been scaled.
type CPU struct{ Client, Service, Postgres, RabbitMQ float64 }

// MicrosEach shares the time used since before among n pieces of work.
func (c CPU) MicrosEach(before CPU, n int) CPU {
	scale := 1e6 / float64(max(n, 1))
	return CPU{
		(c.Client - before.Client) * scale, (c.Service - before.Service) * scale,
		(c.Postgres - before.Postgres) * scale, (c.RabbitMQ - before.RabbitMQ) * scale,
	}
}

// family is a process and its descendants, parents first.
func family(pid int) []procfs.ProcStat {
	var members []procfs.ProcStat
	children := map[int][]procfs.ProcStat{}
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil && stat.PID == pid {
			members = append(members, stat)
		} else if err == nil {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].PID]...)
	}
	return members
}

// secondsUsed includes the children's, living or not.
func secondsUsed(pid int) (seconds float64) {
	const ticksPerSecond = 100
	for _, member := range family(pid) {
		seconds += member.CPUTime() + float64(member.CUTime+member.CSTime)/ticksPerSecond
	}
	return seconds
}

// CPU is the time used so far.
func (l *Lab) CPU(services ...*Service) (used CPU) {
	for _, service := range services {
		used.Service += secondsUsed(service.cmd.Process.Pid)
	}
	if self, err := procfs.Self(); err == nil {
		stat, _ := self.Stat()
		used.Client = stat.CPUTime()
	}
	used.Postgres, used.RabbitMQ = secondsUsed(l.PostgresPID), secondsUsed(l.RabbitMQPID)
	return used
}

// Hold suspends a service and the lab's PostgreSQL, so that their vacuums and
// checkpoints take nothing from a run in another lab. After some seconds the
// broker would take the service for dead.
func (l *Lab) Hold(service *Service) (release func()) {
	held := append(family(service.cmd.Process.Pid), family(l.PostgresPID)...)
	signal := func(signal syscall.Signal) {
		for _, process := range held {
			_ = syscall.Kill(process.PID, signal) // it may have ended
		}
	}
	signal(syscall.SIGSTOP)
	return func() { signal(syscall.SIGCONT) }
}

// Describe names the machine, the versions, and any setting that is not a default.
func (l *Lab) Describe(ctx context.Context) (string, error) {
	machine := fmt.Sprintf("%s/%s, %d processors", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if system, err := procfs.NewDefaultFS(); err == nil {
		if processors, _ := system.CPUInfo(); len(processors) > 0 && processors[0].ModelName != "" {
			machine += " (" + processors[0].ModelName + ")"
		}
		if memory, _ := system.Meminfo(); memory.MemTotalBytes != nil {
			machine += fmt.Sprintf(", %.0f GiB", float64(*memory.MemTotalBytes)/(1<<30))
		}
	}
	var postgres string
	err := l.admin.QueryRow(ctx, `SELECT format('PostgreSQL %s (fsync %s, shared_buffers %s)',
		current_setting('server_version'), current_setting('fsync'), current_setting('shared_buffers'))`).Scan(&postgres)
	if err != nil {
		return "", err
	}
	version, err := exec.CommandContext(ctx, l.Binary, "version").Output()
	parts := []string{machine, strings.TrimSpace(string(version)), postgres, fmt.Sprint("RabbitMQ ", l.broker.Properties["version"])}
	for name, value := range l.Postgres {
		parts = append(parts, name+"="+value)
	}
	return strings.Join(slices.Concat(parts, l.Env), "; "), err
}
