package httpapi

import (
	"io"
	"time"

	"github.com/purchased/purchased/internal/problem"
)

const (
	// A purchase is far smaller, so clients that stall in large bodies never hold it up.
	smallBodyBytes = 4 << 10
	// With 64 KiB each, and as much again while a buffer grows, these take 32 MiB.
	maxLargeBodies = 256
	// Half of readTimeout, which leaves time to read the rest.
	largeBodyWait = readTimeout / 2
)

var errTooManyBodies = problem.New(problem.Overloaded, "too many large requests are arriving at once; send the same request again")

// A meteredBody is read past its first 4 KiB only when it has one of the places
// for large bodies. Until then the rest stays with the kernel and the client.
type meteredBody struct {
	io.ReadCloser
	places          chan struct{}
	bytesRead       int
	placed, refused bool
}

func (b *meteredBody) Read(into []byte) (int, error) {
	if b.bytesRead > smallBodyBytes && !b.placed && !b.refused {
		select {
		case b.places <- struct{}{}:
			b.placed = true
		case <-time.After(largeBodyWait):
			b.refused = true
		}
	}
	if b.refused {
		return 0, errTooManyBodies
	}
	n, err := b.ReadCloser.Read(into)
	b.bytesRead += n
	return n, err
}

func (b *meteredBody) leave() {
	if b.placed {
		<-b.places
	}
}
