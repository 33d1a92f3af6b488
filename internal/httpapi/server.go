package httpapi

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// What a slow or stalled client may hold. Uploads and exports move their own deadlines.
const (
	headerTimeout = 5 * time.Second
	readTimeout   = 10 * time.Second
	writeTimeout  = 30 * time.Second
	idleTimeout   = 2 * time.Minute
	// net/http allows 4 KiB more, so the limit that clients meet is 20 KiB.
	maxHeaderBytes = 16 << 10
	// How long a new client waits at the limit before idle ones make room for it.
	crowdedAfter = 100 * time.Millisecond
)

// A Server is an HTTP server with the API's limits on clients.
type Server struct {
	*http.Server
	places chan struct{} // one element for each open connection
}

// NewServer returns a server that holds up to maxConnections. Further clients
// wait in the kernel's queue.
func NewServer(handler http.Handler, maxConnections int, log *slog.Logger) *Server {
	places := make(chan struct{}, maxConnections)
	return &Server{places: places, Server: &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed || state == http.StateHijacked {
				<-places
			}
		},
	}}
}

// Serve is [http.Server.Serve] within the limit.
func (s *Server) Serve(listener net.Listener) error {
	open, markClosed := context.WithCancel(context.Background())
	defer markClosed()
	return s.Server.Serve(&limitedListener{Listener: listener, server: s, closed: open.Done(), markClosed: markClosed})
}

// limitedListener is not netutil.LimitListener, where idle clients would keep
// new ones out until the idle timeout.
type limitedListener struct {
	net.Listener
	server     *Server
	closed     <-chan struct{}
	markClosed func()
}

func (l *limitedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	defer l.server.SetKeepAlivesEnabled(true)
	for {
		select {
		case l.server.places <- struct{}{}:
			return conn, nil
		case <-time.After(crowdedAfter):
			// This closes the idle connections, and each other one after its answer.
			l.server.SetKeepAlivesEnabled(false)
		case <-l.closed:
			_ = conn.Close()
			return nil, net.ErrClosed
		}
	}
}

func (l *limitedListener) Close() error {
	l.markClosed()
	return l.Listener.Close()
}
