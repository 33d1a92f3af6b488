package testenv

import (
	"context"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

const chunkBytes = 64 << 10

// Proxy is a loopback TCP proxy that breaks its links on demand.
type Proxy struct {
	url      string
	target   string
	listener net.Listener
	workers  sync.WaitGroup

	mu         sync.Mutex
	links      map[*link]struct{}
	injections []*Injection
	refusing   bool
	// resumed is nil unless the proxy is silent.
	resumed chan struct{}
}

// link is a client's connection and its counterpart to the server.
type link struct {
	client, server net.Conn
	closed         chan struct{}
	once           sync.Once
	// doomed marks, by Direction, that the next chunk closes the link.
	doomed [2]atomic.Bool
}

func (l *link) close() {
	l.once.Do(func() {
		close(l.closed)
		_ = l.client.Close()
		_ = l.server.Close()
	})
}

// NewProxy starts a proxy to the host and port of targetURL, for the length of
// the test.
func NewProxy(t testing.TB, targetURL string) *Proxy {
	t.Helper()
	parsed, err := url.Parse(targetURL)
	if err != nil {
		t.Fatal("testenv:", err)
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal("testenv:", err)
	}
	p := &Proxy{target: parsed.Host, listener: listener, links: map[*link]struct{}{}}
	parsed.Host = listener.Addr().String()
	p.url = parsed.String()
	p.workers.Go(p.serve)
	t.Cleanup(func() {
		_ = listener.Close()
		p.Refuse()
		p.Cut()
		p.workers.Wait()
	})
	return p
}

// URL is the target's URL with the proxy's address in it.
func (p *Proxy) URL() string { return p.url }

// Cut closes all present links. New ones are still accepted.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.close()
	}
}

// Refuse closes each new connection at once, until Accept. Present links stay.
func (p *Proxy) Refuse() { p.setRefusing(true) }

// Accept undoes Refuse.
func (p *Proxy) Accept() { p.setRefusing(false) }

func (p *Proxy) setRefusing(refusing bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusing = refusing
}

// Silence lets nothing through on any link, old or new, not even a hang-up,
// until Resume.
func (p *Proxy) Silence() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.resumed == nil {
		p.resumed = make(chan struct{})
	}
}

// Resume undoes Silence. What was sent meanwhile arrives, unless Cut came first.
func (p *Proxy) Resume() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.resumed != nil {
		close(p.resumed)
		p.resumed = nil
	}
}

// Inject applies a fault to all links from now on. A chunk suffers only the
// first fault that matches it.
func (p *Proxy) Inject(fault Fault) *Injection {
	injection := &Injection{fault: fault, firstHit: make(chan struct{}), removed: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.injections = append(p.injections, injection)
	return injection
}

func (p *Proxy) serve() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.workers.Go(func() { p.relay(client) })
	}
}

func (p *Proxy) relay(client net.Conn) {
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", p.target)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client: client, server: server, closed: make(chan struct{})}
	if !p.admit(l) {
		l.close()
		return
	}
	p.workers.Go(func() { p.pump(l, ToClient, server, client) })
	p.pump(l, ToServer, client, server)
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.links, l)
}

func (p *Proxy) admit(l *link) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.refusing {
		p.links[l] = struct{}{}
	}
	return !p.refusing
}

func (p *Proxy) pump(l *link, direction Direction, from, to net.Conn) {
	defer l.close()
	buffer := make([]byte, chunkBytes)
	for {
		n, err := from.Read(buffer)
		p.sitOutSilence(l)
		if err != nil || l.doomed[direction].Load() {
			return
		}
		chunk := buffer[:n]
		if injection := p.injectionFor(direction, chunk); injection != nil {
			switch injection.fault.Action {
			case Tear:
				_, _ = to.Write(chunk[:n/2]) // the write of the rest fails too
				chunk = chunk[n/2:]
				injection.hold(l.closed)
			case Hold:
				injection.hold(l.closed)
			case Drop:
				continue
			case Cut:
				return
			case LoseReply:
				l.doomed[1-direction].Store(true)
			}
		}
		if _, err := to.Write(chunk); err != nil {
			return
		}
	}
}

func (p *Proxy) sitOutSilence(l *link) {
	p.mu.Lock()
	resumed := p.resumed
	p.mu.Unlock()
	if resumed != nil {
		select {
		case <-resumed:
		case <-l.closed:
		}
	}
}

func (p *Proxy) injectionFor(direction Direction, chunk []byte) *Injection {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, injection := range p.injections {
		if injection.strikes(direction, chunk) {
			return injection
		}
	}
	return nil
}
