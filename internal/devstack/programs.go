package devstack

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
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
	sibling string
	// Where scripts/install.sh, Debian and Homebrew put the programs.
	underPrefix, inDebian, inHomebrew string

	oldest string
	// version returns text in which the first number is the version.
	version func(dir string) string
}

var (
	postgresInstallation = installation{
		product: "PostgreSQL", variable: PostgresBinVar, program: "postgres", sibling: "initdb",
		underPrefix: "bin", inDebian: "/usr/lib/postgresql/*/bin", inHomebrew: "opt/postgresql*/bin",
		oldest: "15", version: postgresVersion,
	}
	rabbitMQInstallation = installation{
		product: "RabbitMQ", variable: RabbitMQBinVar, program: "rabbitmq-server", sibling: "rabbitmq-env",
		underPrefix: "lib/rabbitmq/sbin", inDebian: "/usr/lib/rabbitmq/bin", inHomebrew: "opt/rabbitmq/*bin",
		oldest: "3.10", version: rabbitMQVersion,
	}
)

func postgresVersion(dir string) string {
	output, _ := exec.Command(filepath.Join(dir, "postgres"), "--version").Output()
	return string(output)
}

// rabbitMQVersion reads the name of the server's own plugin, as asking costs a second.
func rabbitMQVersion(dir string) string {
	script, _ := filepath.EvalSymlinks(filepath.Join(dir, "rabbitmq-env"))
	for _, plugin := range newestFirst(filepath.Join(script, "..", "..", "plugins", "rabbit_common-*")) {
		return filepath.Base(plugin)
	}
	return ""
}

func (i installation) find() (string, error) {
	if dir := os.Getenv(i.variable); dir != "" {
		if !i.isIn(dir) {
			return "", fmt.Errorf("%s is %s, which does not hold %s and %s", i.variable, dir, i.program, i.sibling)
		}
		return i.firstUsable([]string{dir})
	}
	var dirs []string
	if home, err := userDataDir(); err == nil && !isRoot() {
		dirs = append(dirs, filepath.Join(home, "servers", i.underPrefix))
	}
	return i.firstUsable(slices.Concat(dirs, []string{filepath.Join(systemPrefix, i.underPrefix)},
		onPath(i.program), newestFirst(i.inDebian), inHomebrew(i.inHomebrew)))
}

var versionNumber = regexp.MustCompile(`\d+(\.\d+)?`)

// firstUsable passes over versions that are known to be too old.
func (i installation) firstUsable(dirs []string) (string, error) {
	lack := i.product + " is not installed"
	for _, dir := range dirs {
		if !i.isIn(dir) {
			continue
		}
		version := versionNumber.FindString(i.version(dir))
		if version == "" || semver.Compare("v"+version, "v"+i.oldest) >= 0 {
			return filepath.Abs(dir)
		}
		lack = fmt.Sprintf("%s %s in %s is too old, as %s or later is needed", i.product, version, dir, i.oldest)
	}
	return "", fmt.Errorf("%s: run scripts/install.sh, from the clone or the archive, or set %s to the directory that holds %s",
		lack, i.variable, i.program)
}

func (i installation) isIn(dir string) bool {
	return exists(filepath.Join(dir, i.program)) && exists(filepath.Join(dir, i.sibling))
}

// homebrewPrefixes are the one that `brew shellenv` names, and the defaults on macOS and Linux.
func homebrewPrefixes() []string {
	if prefix := os.Getenv("HOMEBREW_PREFIX"); prefix != "" {
		return []string{prefix}
	}
	return []string{"/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew"}
}

func inHomebrew(pattern string) (dirs []string) {
	for _, prefix := range homebrewPrefixes() {
		dirs = append(dirs, newestFirst(filepath.Join(prefix, pattern))...)
	}
	return dirs
}

// findErlang prefers the Erlang that was installed along with RabbitMQ. Homebrew's
// is often an erlang@NN that is on no PATH, beside a plain erlang that is too new.
func findErlang(rabbitBin string) (string, error) {
	var dirs []string
	keg, _ := filepath.EvalSymlinks(rabbitBin)
	if prefix, _, isBrewed := strings.Cut(keg, "/Cellar/"); isBrewed {
		dirs = newestFirst(filepath.Join(prefix, "opt", "erlang*", "bin"))
	}
	dirs = slices.Concat(dirs, []string{filepath.Join(rabbitBin, "..", "..", "..", "bin")}, filepath.SplitList(os.Getenv("PATH")))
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

func newestFirst(pattern string) []string {
	matches, _ := filepath.Glob(pattern)
	slices.Reverse(matches)
	return matches
}
