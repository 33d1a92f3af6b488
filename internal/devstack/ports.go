package devstack

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

const (
	loopback = "127.0.0.1"

	// Ports come from below the kernel's ephemeral range. One from inside it
	// could go to an outgoing connection while its server is being restarted.
	firstPort = 20000
	portCount = 12000
	portTries = 200
)

// handedOut keeps a stopped server's port from being given to another.
var handedOut sync.Map

// choosePorts sets each of ports to a loopback port that nothing listens on.
func choosePorts(ctx context.Context, ports ...*int) (err error) {
	for _, port := range ports {
		if *port, err = freePort(ctx); err != nil {
			return err
		}
	}
	return nil
}

func freePort(ctx context.Context) (int, error) {
	var lastErr error
	for range portTries {
		port := firstPort + rand.IntN(portCount)
		if _, taken := handedOut.LoadOrStore(port, true); taken {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address(port))
		if err == nil {
			return port, listener.Close()
		}
		lastErr = err
	}
	return 0, errors.Join(errors.New("no free loopback port"), lastErr)
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

func accepts(ctx context.Context, port int) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address(port))
	if err != nil {
		return err
	}
	return conn.Close()
}
