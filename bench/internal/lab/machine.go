package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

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

// CPU is the time used so far. A server's includes its children's, living or not.
func (l *Lab) CPU(services ...*Service) (used CPU) {
	const ticksPerSecond = 100
	processes, _ := procfs.AllProcs()
	stats, children := map[int]procfs.ProcStat{}, map[int][]int{}
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil {
			stats[stat.PID], children[stat.PPID] = stat, append(children[stat.PPID], stat.PID)
		}
	}
	var family func(pid int) float64
	family = func(pid int) float64 {
		seconds := stats[pid].CPUTime() + float64(stats[pid].CUTime+stats[pid].CSTime)/ticksPerSecond
		for _, child := range children[pid] {
			seconds += family(child)
		}
		return seconds
	}
	for _, service := range services {
		used.Service += family(service.cmd.Process.Pid)
	}
	used.Client, used.Postgres, used.RabbitMQ = stats[os.Getpid()].CPUTime(), family(l.PostgresPID), family(l.RabbitMQPID)
	return used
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
