package devstack

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ErrInUse means that another run has the data directory.
var ErrInUse = errors.New("in use by another run: stop that one, or choose another directory")

const (
	postgresDirName = "postgres"
	rabbitMQDirName = "rabbitmq"
	ownerLockName   = "owner.lock"
)

// passable lets PostgreSQL's user walk through a directory, but not list it.
const passable = 0o711

// DefaultDir is where `purchased dev` keeps its data.
func DefaultDir() (string, error) {
	if isRoot() {
		// Root's home is usually closed to the user that PostgreSQL runs as.
		return "/var/lib/purchased/dev", nil
	}
	home, err := userDataDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(home, "dev"), nil
}

func isRoot() bool { return os.Geteuid() == 0 }

func userDataDir() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); dir != "" {
		return filepath.Join(dir, "purchased"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("find a data directory: %w", err)
	}
	return filepath.Join(home, ".local", "share", "purchased"), nil
}

// serverDir is one server's directory, held by this process alone.
type serverDir struct {
	root string
	lock *os.File
}

func claimDir(parent, name string) (*serverDir, error) {
	if parent == "" {
		return nil, errors.New("no data directory given")
	}
	root, err := filepath.Abs(filepath.Join(parent, name))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(root, passable); err != nil {
		return nil, fmt.Errorf("create the data directory: %w", err)
	}
	lock, err := tryLock(filepath.Join(root, ownerLockName))
	if err != nil {
		return nil, fmt.Errorf("data directory %s: %w", parent, err)
	}
	return &serverDir{root: root, lock: lock}, nil
}

func (d *serverDir) path(name string) string { return filepath.Join(d.root, name) }

func (d *serverDir) has(name string) bool { return exists(d.path(name)) }

func (d *serverDir) write(name, text string) error {
	return os.WriteFile(d.path(name), []byte(text), 0o600)
}

// secret returns the named secret, which is generated on first use.
func (d *serverDir) secret(name string) (string, error) {
	stored, err := os.ReadFile(d.path(name))
	if len(stored) > 0 || (err != nil && !errors.Is(err, fs.ErrNotExist)) {
		return string(stored), err
	}
	secret := rand.Text()
	return secret, d.write(name, secret)
}

func (d *serverDir) release() {
	// Closing is not enough while a forked child still has the descriptor.
	_ = syscall.Flock(int(d.lock.Fd()), syscall.LOCK_UN)
	_ = d.lock.Close()
}

// tryLock takes a lock that the kernel frees when its last holder exits.
func tryLock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrInUse
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return file, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
