package httpapi

import (
	"log/slog"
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
)

// NewServer returns a server with the API's limits on clients.
func NewServer(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}
