package devstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// postgresUser chooses whom PostgreSQL runs as, since it refuses to be root.
// Nil means the current user.
func postgresUser(dataDir string) (*syscall.Credential, error) {
	if !isRoot() {
		return nil, nil
	}
	if info, err := os.Stat(dataDir); err == nil {
		if owner, ok := info.Sys().(*syscall.Stat_t); ok && owner.Uid != 0 {
			return &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}, nil
		}
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		if account, err = user.Lookup("nobody"); err != nil {
			return nil, fmt.Errorf("PostgreSQL cannot run as root, and needs a user named postgres or nobody: %w", err)
		}
	}
	// Parsed as signed, because nobody is -2 on macOS.
	uid, uidErr := strconv.ParseInt(account.Uid, 10, 64)
	gid, gidErr := strconv.ParseInt(account.Gid, 10, 64)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

// handOver gives paths to the user that PostgreSQL runs as.
func handOver(to *syscall.Credential, paths ...string) error {
	if to == nil {
		return nil
	}
	for _, path := range paths {
		if err := os.Lchown(path, int(to.Uid), int(to.Gid)); err != nil {
			return err
		}
	}
	return nil
}

// admit lets PostgreSQL's user into dir, and checks that the user can reach
// both it and the programs.
func admit(ctx context.Context, who *syscall.Credential, dir *serverDir, bin string) error {
	if who == nil {
		return nil
	}
	for _, path := range []string{dir.root, filepath.Dir(dir.root)} {
		if err := makePassable(path); err != nil {
			return err
		}
	}
	for _, path := range []string{dir.root, bin} {
		probe := exec.CommandContext(ctx, "/bin/sh", "-c", `cd "$0"`, path)
		probe.SysProcAttr = &syscall.SysProcAttr{Credential: who}
		if err := probe.Run(); err != nil {
			return fmt.Errorf("PostgreSQL cannot run as root, and user %d cannot reach %s: use a place whose parents others may enter, such as /var/lib or /opt: %w",
				who.Uid, path, err)
		}
	}
	return nil
}

// makePassable opens a directory to passers-by only if all it holds is ours,
// so that naming a home directory does not expose it.
func makePassable(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); name != postgresDirName && name != rabbitMQDirName && name != ownerLockName {
			return nil
		}
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	return os.Chmod(dir, info.Mode()|passable)
}
