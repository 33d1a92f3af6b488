package rabbitmq

import (
	"net"
	"sync"
)

const corkBytes = 64 << 10

// corkedConn gathers writes between cork and uncork. The AMQP client flushes
// after every message, which costs a system call and a broker wake-up each.
type corkedConn struct {
	net.Conn
	mu      sync.Mutex
	corked  bool
	pending []byte
}

func (c *corkedConn) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = append(c.pending, data...)
	if c.corked && len(c.pending) < corkBytes {
		return len(data), nil
	}
	if err := c.flush(); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (c *corkedConn) cork() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.corked = true
}

func (c *corkedConn) uncork() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.corked = false
	return c.flush()
}

func (c *corkedConn) flush() error {
	_, err := c.Conn.Write(c.pending)
	c.pending = c.pending[:0]
	return err
}
