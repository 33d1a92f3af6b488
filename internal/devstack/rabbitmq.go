package devstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const (
	cookieFile = ".erlang.cookie"
	// bootedFile marks a finished first boot. One that was interrupted may
	// have created the database but not its user, so it is done over.
	bootedFile = "booted"
)

// RabbitMQ is a private RabbitMQ node.
type RabbitMQ struct {
	server

	dir       *serverDir
	bin       string
	erlangBin string
	node      string
	password  string
	cookie    string
	// portMapper is this node's epmd. It stays down if a peer's is used.
	portMapper server

	amqpPort, distributionPort, portMapperPort, managementPort int
}

// StartRabbitMQ starts RabbitMQ alone. See Start.
func StartRabbitMQ(ctx context.Context, cfg Config) (*RabbitMQ, error) {
	bin, err := rabbitMQInstallation.find()
	if err != nil {
		return nil, err
	}
	erlangBin, err := findErlang(bin)
	if err != nil {
		return nil, err
	}
	dir, err := claimDir(cfg.Dir, rabbitMQDirName)
	if err != nil {
		return nil, err
	}
	r := &RabbitMQ{dir: dir, bin: bin, erlangBin: erlangBin, node: cmp.Or(cfg.NodeName, accountName) + "@localhost"}
	if err := r.launch(ctx, cfg); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// URL connects as an administrator to the default virtual host.
func (r *RabbitMQ) URL() string { return r.url("amqp", r.amqpPort) + "/" }

// ManagementURL is the root of the HTTP API, with credentials. It is empty
// unless Config.Management was set.
func (r *RabbitMQ) ManagementURL() string {
	if r.managementPort == 0 {
		return ""
	}
	return r.url("http", r.managementPort)
}

// Node is the Erlang node name, as `rabbitmqctl join_cluster` takes it.
func (r *RabbitMQ) Node() string { return r.node }

// Ctl runs rabbitmqctl against this node and returns what it printed.
func (r *RabbitMQ) Ctl(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(r.bin, "rabbitmqctl"), args...)
	cmd.Dir, cmd.Env = r.dir.root, r.environment()
	// rabbitmqctl is a script, and its Erlang child must end with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("rabbitmqctl %s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return string(output), nil
}

// Close stops the node and its port mapper, and frees its directory. The data
// stays.
func (r *RabbitMQ) Close() error {
	defer r.dir.release()
	return errors.Join(r.Stop(), r.portMapper.Stop())
}

func (r *RabbitMQ) url(scheme string, port int) string {
	return (&url.URL{Scheme: scheme, User: url.UserPassword(accountName, r.password), Host: address(port)}).String()
}

func (r *RabbitMQ) launch(ctx context.Context, cfg Config) error {
	// Erlang creates files that anybody may read.
	if err := os.Chmod(r.dir.root, 0o700); err != nil {
		return err
	}
	ports := []*int{&r.amqpPort, &r.distributionPort, &r.portMapperPort}
	if cfg.Management {
		ports = append(ports, &r.managementPort)
	}
	if err := choosePorts(ctx, ports...); err != nil {
		return err
	}
	if err := r.loadSecrets(cfg.PeerOf); err != nil {
		return err
	}
	if err := r.writeConfig(cfg); err != nil {
		return err
	}
	if !r.dir.has(bootedFile) {
		if err := os.RemoveAll(r.dir.path("data")); err != nil {
			return err
		}
	}
	if cfg.PeerOf != nil {
		r.portMapperPort = cfg.PeerOf.portMapperPort
	} else if err := r.startPortMapper(ctx); err != nil {
		return err
	}
	r.program = r.command("rabbitmq", filepath.Join(r.bin, "rabbitmq-server"))
	r.stopSignal = syscall.SIGTERM
	// The AMQP listener is the last thing to start, after the plugins.
	r.ready = func(ctx context.Context) error { return accepts(ctx, r.amqpPort) }
	cfg.report("Starting RabbitMQ on %s", address(r.amqpPort))
	if err := r.Start(ctx); err != nil {
		return err
	}
	return r.dir.write(bootedFile, "")
}

func (r *RabbitMQ) loadSecrets(peer *RabbitMQ) (err error) {
	if peer != nil {
		r.password, r.cookie = peer.password, peer.cookie
		return errors.Join(r.dir.write("password", r.password), r.dir.write(cookieFile, r.cookie))
	}
	if r.password, err = r.dir.secret("password"); err != nil {
		return err
	}
	r.cookie, err = r.dir.secret(cookieFile)
	return err
}

// startPortMapper runs epmd as our child. Left to Erlang, it would become a
// daemon that outlives the node.
func (r *RabbitMQ) startPortMapper(ctx context.Context) error {
	r.portMapper.program = r.command("epmd", filepath.Join(r.erlangBin, "epmd"))
	r.portMapper.stopSignal = syscall.SIGTERM
	r.portMapper.ready = func(ctx context.Context) error { return accepts(ctx, r.portMapperPort) }
	return r.portMapper.Start(ctx)
}

func (r *RabbitMQ) writeConfig(cfg Config) error {
	settings := map[string]string{
		"listeners.tcp.1":                 address(r.amqpPort),
		"distribution.listener.interface": loopback,
		"default_user":                    accountName,
		"default_pass":                    r.password,
	}
	plugins := "[]."
	if cfg.Management {
		plugins = "[rabbitmq_management]."
		settings["management.tcp.ip"] = loopback
		settings["management.tcp.port"] = strconv.Itoa(r.managementPort)
		settings["management_agent.disable_metrics_collector"] = "true"
	}
	maps.Copy(settings, cfg.RabbitMQSettings)
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&text, "%s = %s\n", name, settings[name])
	}
	return errors.Join(r.dir.write("rabbitmq.conf", text.String()), r.dir.write("enabled_plugins", plugins))
}

func (r *RabbitMQ) command(name, path string) program {
	return program{name: name, dir: r.dir, argv: []string{path}, env: r.environment(), abortSignal: syscall.SIGKILL}
}

// environment names every file that RabbitMQ reads or writes, so that the
// configuration of a system-wide broker has no say.
func (r *RabbitMQ) environment() []string {
	return []string{
		"PATH=" + r.erlangBin + ":/usr/bin:/bin:/usr/sbin:/sbin:" + os.Getenv("PATH"),
		"HOME=" + r.dir.root,
		"LANG=C.UTF-8",
		"ERL_EPMD_ADDRESS=" + loopback,
		"ERL_EPMD_PORT=" + strconv.Itoa(r.portMapperPort),
		// These reach rabbitmqctl too. Spinning schedulers would take CPU from
		// the service and the database, which share the machine.
		"ERL_AFLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none",
		"RABBITMQ_SCHEDULER_BIND_TYPE=u",
		"RABBITMQ_NODENAME=" + r.node,
		"RABBITMQ_DIST_PORT=" + strconv.Itoa(r.distributionPort),
		"RABBITMQ_CONF_ENV_FILE=" + r.dir.path("rabbitmq-env.conf"),
		"RABBITMQ_CONFIG_FILE=" + r.dir.path("rabbitmq.conf"),
		"RABBITMQ_ADVANCED_CONFIG_FILE=" + r.dir.path("advanced.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + r.dir.path("enabled_plugins"),
		"RABBITMQ_MNESIA_BASE=" + r.dir.path("data"),
		"RABBITMQ_LOG_BASE=" + r.dir.root,
		"RABBITMQ_LOGS=-",
		// Makes the start script exec the VM, so that our child is the broker.
		"RUNNING_UNDER_SYSTEMD=true",
	}
}
