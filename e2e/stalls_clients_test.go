package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

// A rawClient sends text that may be less than a request.
type rawClient struct {
	net.Conn
	t *testing.T
}

func dialAndSend(t *testing.T, shop *harness.Instance, text string) rawClient {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(shop.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, text)
	require.NoError(t, err)
	return rawClient{conn, t}
}

// status is zero if no answer comes in that time.
func (c rawClient) status(wait time.Duration) int {
	c.t.Helper()
	require.NoError(c.t, c.SetReadDeadline(time.Now().Add(wait)))
	response, err := http.ReadResponse(bufio.NewReader(c), nil)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func unfinishedPurchase(bodyBytes int) string {
	return fmt.Sprintf("POST /purchase HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer %s\r\nIdempotency-Key: k\r\nContent-Length: %d\r\n\r\n%s",
		harness.ServiceToken, bodyBytes, strings.Repeat(" ", bodyBytes-1))
}

func TestPastTheConnectionLimitClientsWaitAndIdleOnesMakeRoom(t *testing.T) {
	t.Parallel()
	const health = "GET /healthz HTTP/1.1\r\nHost: shop\r\n\r\n"
	shop := harness.New(t).Start("--max-connections=2", "--roles=api")
	stalled := dialAndSend(t, shop, unfinishedPurchase(10))
	dialAndSend(t, shop, unfinishedPurchase(10))

	third := dialAndSend(t, shop, health)
	assert.Zero(t, third.status(300*time.Millisecond))
	require.NoError(t, stalled.Close())
	assert.Equal(t, http.StatusOK, third.status(harness.Patience))

	for range 3 { // each stays connected, and idle
		assert.Equal(t, http.StatusOK, dialAndSend(t, shop, health).status(harness.Patience))
	}
}

func TestOnlySoManyLargeBodiesAreReadAndSmallOnesPassThem(t *testing.T) {
	t.Parallel()
	const places, over = 256, 4
	shop := harness.New(t).Start("--roles=api")
	shop.PutItem("potion", 1)
	shop.Credit("alice", 1)
	for range places + over {
		dialAndSend(t, shop, unfinishedPurchase(16<<10))
	}

	shop.Buy("alice", "potion").Expect(http.StatusCreated)
	harness.Await(t, "the bodies past the limit are refused", func() bool {
		return strings.Contains(shop.Get("/metrics").Body, fmt.Sprintf(`http_response_status_code="503",http_route="/purchase"} %d`+"\n", over))
	})
}
