// Package daemon keeps a sandbox running in the background, and lets other processes find, call and stop it.
// Start with Serve. api.go has the calls, and handlers.go serves them.
package daemon

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenon-sh/tenon/internal/sandbox"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/tools"
)

const (
	// lockFile holds the daemon's process ID, and is locked for as long as it lives.
	lockFile = "sandbox.lock"
	// addressFile appears once the sandbox is ready.
	addressFile = "address.json"

	// healthInterval is how long a daemon may outlive a control plane that has failed.
	healthInterval = time.Second
	// stopPollInterval is short because a person is waiting for the command to return.
	stopPollInterval = 50 * time.Millisecond
	// stopTimeout leaves the control plane time to shut down on a busy machine before the daemon is killed.
	stopTimeout = 30 * time.Second
)

// Config describes a sandbox and how its AWS misbehaves.
type Config struct {
	Sandbox sandbox.Config
	Faults  []awssim.Fault
	// Provider is the path of the Terraform provider to mirror, if there is one.
	Provider string
}

type address struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

// Serve runs a sandbox in this process until ctx ends. It calls ready once clients can connect.
func Serve(ctx context.Context, config Config, ready func()) error {
	dir := config.Sandbox.Dir
	unlock, err := lockDir(dir)
	if err != nil {
		return err
	}
	defer unlock()
	box, err := sandbox.Start(ctx, config.Sandbox)
	if err != nil {
		return err
	}
	defer box.Stop()
	for _, fault := range config.Faults {
		box.AWS.Inject(fault)
	}
	if config.Provider != "" {
		if err := box.MirrorProvider(config.Provider); err != nil {
			return err
		}
	}
	token := rand.Text()
	server := httptest.NewServer(newHandler(box, token))
	defer server.Close()
	if err := writeAddress(dir, address{URL: server.URL, Token: token}); err != nil {
		return err
	}
	defer func() { _ = os.Remove(filepath.Join(dir, addressFile)) }()
	ready()
	err = wait.PollUntilContextCancel(ctx, healthInterval, true, func(context.Context) (bool, error) {
		return false, box.ControlPlane.Err()
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// CheckFree reports why a sandbox cannot start in a folder.
func CheckFree(dir string) error {
	if Running(dir) {
		return fmt.Errorf("a sandbox is already running in %s; stop it with tenon-sandbox down, or choose another --dir", dir)
	}
	// A lock file shows that an earlier sandbox used the folder, so its files may be overwritten.
	if _, err := os.Stat(filepath.Join(dir, lockFile)); err == nil {
		return nil
	}
	for _, name := range sandbox.Files() {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s is not a sandbox's and would be overwritten; choose another --dir", filepath.Join(dir, name))
		}
	}
	return nil
}

// lockDir locks the folder for this process, and records the process ID for Stop.
func lockDir(dir string) (unlock func(), err error) {
	if err := CheckFree(dir); err != nil {
		return nil, err
	}
	// Running, in another process, holds the lock for a moment. The wait outlasts that.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	path := filepath.Join(dir, lockFile)
	if unlock, err = tools.Lock(ctx, path); err != nil {
		return nil, errors.Join(CheckFree(dir), err)
	}
	err = errors.Join(os.RemoveAll(filepath.Join(dir, addressFile)), os.WriteFile(path, []byte(strconv.Itoa(os.Getpid())), 0o600))
	if err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func writeAddress(dir string, a address) error {
	data, err := json.Marshal(a)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, addressFile)
	return errors.Join(os.WriteFile(path+".new", data, 0o600), os.Rename(path+".new", path))
}

// Running reports whether a sandbox is starting or running in a folder.
func Running(dir string) bool {
	// The file is opened without O_CREATE, because its presence marks a folder as a sandbox's.
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Stop ends the sandbox in a folder, if there is one, and waits until it is gone.
func Stop(ctx context.Context, dir string) error {
	// The lock shows that the process ID has not passed to another program.
	if !Running(dir) {
		return nil
	}
	text, err := os.ReadFile(filepath.Join(dir, lockFile))
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(string(text))
	if err != nil || pid <= 1 {
		return fmt.Errorf("the sandbox in %s is just starting; try again", dir)
	}
	err = signalAndWait(ctx, dir, pid, syscall.SIGTERM)
	if wait.Interrupted(err) && ctx.Err() == nil {
		return signalAndWait(ctx, dir, pid, syscall.SIGKILL)
	}
	return err
}

// signalAndWait signals the daemon and waits up to stopTimeout for it to release its lock.
func signalAndWait(ctx context.Context, dir string, pid int, signal syscall.Signal) error {
	if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("stop process %d: %w", pid, err)
	}
	return wait.PollUntilContextTimeout(ctx, stopPollInterval, stopTimeout, true, func(context.Context) (bool, error) {
		return !Running(dir), nil
	})
}
