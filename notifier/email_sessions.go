package notifier

import (
	"context"
	"sync"
	"time"

	"github.com/purchased/purchased/outbox"
)

// Servers drop idle connections without notice, so we close ours first.
const sessionIdleTime = time.Second

// A sessionPool keeps connections to the mail server open while there is work.
type sessionPool struct {
	server *SMTPServer
	mu     sync.Mutex
	idle   map[*smtpSession]*time.Timer // each timer closes its session
}

func newSessionPool(server *SMTPServer) *sessionPool {
	return &sessionPool{server: server, idle: map[*smtpSession]*time.Timer{}}
}

func (p *sessionPool) send(ctx context.Context, to Address, event outbox.Event, text mailText) (EmailOutcome, error) {
	session := p.take()
	defer p.giveBack(session)
	return session.send(ctx, to, event, text)
}

func (p *sessionPool) take() *smtpSession {
	p.mu.Lock()
	defer p.mu.Unlock()
	for session, closer := range p.idle {
		if delete(p.idle, session); closer.Stop() {
			return session
		}
	}
	return &smtpSession{server: p.server}
}

func (p *sessionPool) giveBack(session *smtpSession) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle[session] = time.AfterFunc(sessionIdleTime, session.quit)
}
