package devstack

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Variables that name the directory of each server's programs.
const (
	PostgresBinVar = "PURCHASED_POSTGRES_BIN"
	RabbitMQBinVar = "PURCHASED_RABBITMQ_BIN"
)

// systemPrefix is where scripts/install.sh puts the servers when run as root.
const systemPrefix = "/opt/purchased/servers"

// installation describes how to find a directory of programs.
type installation struct {
	product  string
	variable string
	program  string
	// sibling tells the real directory from one that only holds a wrapper,
	// such as Debian's, which would switch to the system's user and data.
	sibling     string
	underPrefix string
	usualPlaces []string
}

var (
	postgresInstallation = installation{
		product: "PostgreSQL", variable: PostgresBinVar,
		program: "postgres", sibling: "initdb", underPrefix: "bin",
		usualPlaces: []string{"/usr/lib/postgresql/*/bin", "/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin"},
	}
	rabbitMQInstallation = installation{
		product: "RabbitMQ", variable: RabbitMQBinVar,
		program: "rabbitmq-server", sibling: "rabbitmq-env", underPrefix: "lib/rabbitmq/sbin",
		usualPlaces: []string{"/usr/lib/rabbitmq/bin", "/opt/homebrew/opt/rabbitmq/*bin", "/usr/local/opt/rabbitmq/*bin"},
	}
)

func (i installation) find() (string, error) {
	if dir := os.Getenv(i.variable); dir != "" {
		if !i.isIn(dir) {
			return "", fmt.Errorf("%s is %s, which does not hold %s and %s", i.variable, dir, i.program, i.sibling)
		}
		return filepath.Abs(dir)
	}
	var dirs []string
	if home, err := userDataDir(); err == nil && !isRoot() {
		dirs = append(dirs, filepath.Join(home, "servers", i.underPrefix))
	}
	dirs = slices.Concat(dirs, []string{filepath.Join(systemPrefix, i.underPrefix)}, onPath(i.program), newestFirst(i.usualPlaces...))
	if at := slices.IndexFunc(dirs, i.isIn); at >= 0 {
		return dirs[at], nil
	}
	return "", fmt.Errorf("%s is not installed: run scripts/install.sh, from the clone or the archive, or set %s to the directory that holds %s",
		i.product, i.variable, i.program)
}

func (i installation) isIn(dir string) bool {
	return exists(filepath.Join(dir, i.program)) && exists(filepath.Join(dir, i.sibling))
}

// findErlang prefers the Erlang that was installed along with RabbitMQ.
func findErlang(rabbitBin string) (string, error) {
	dirs := slices.Concat(
		[]string{filepath.Join(rabbitBin, "..", "..", "..", "bin")},
		newestFirst(filepath.Join(rabbitBin, "..", "..", "erlang*", "bin")),
		filepath.SplitList(os.Getenv("PATH")),
	)
	erlang := installation{program: "erl", sibling: "epmd"}
	if at := slices.IndexFunc(dirs, erlang.isIn); at >= 0 {
		return dirs[at], nil
	}
	return "", fmt.Errorf("the RabbitMQ in %s needs Erlang: put erl and epmd on PATH", rabbitBin)
}

// onPath returns the directory that really holds program, if PATH has it.
func onPath(program string) []string {
	path, err := exec.LookPath(program)
	if err != nil {
		return nil
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return nil
	}
	return []string{filepath.Dir(path)}
}

func newestFirst(patterns ...string) []string {
	var dirs []string
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern)
		slices.Reverse(matches)
		dirs = append(dirs, matches...)
	}
	return dirs
}
