package e2e

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
)

func TestTLSTrustsOnlyTheNamedCAAndHost(t *testing.T) {
	t.Parallel()
	system := harness.New(t)
	lender := httptest.NewTLSServer(nil) // for its self-signed certificate of 127.0.0.1
	lender.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	config := &tls.Config{Certificates: lender.TLS.Certificates, MinVersion: tls.VersionTLS12}
	database := "--database-url=" + behindTLS(t, system.DatabaseURL, config) + "?sslnegotiation=direct&sslmode=verify-full"
	broker := "--amqp-url=" + strings.Replace(behindTLS(t, system.AMQPURL, config), "amqp:", "amqps:", 1)
	trustedDatabase, trustedBroker := database+"&sslrootcert="+ca, broker+"?cacertfile="+ca

	shop := system.Start(trustedDatabase, trustedBroker)
	shop.PutItem("gem", 0)
	shop.Buy("ann", "gem").Expect(http.StatusCreated)
	system.AwaitEffects()
	assert.Len(t, shop.Mail("ann"), 1)
	shop.Kill()

	for flag, cause := range map[string]string{
		database: "certificate signed by unknown authority",
		strings.Replace(trustedDatabase, "127.0.0.1", "localhost", 1): "not localhost",
		strings.Replace(trustedBroker, "amqps:", "amqp:", 1):          "only amqps:// uses TLS",
		trustedBroker + ".missing":                                    "ca.pem.missing: no such file",
	} {
		result := system.Run("serve", flag)
		assert.Equal(t, 1, result.ExitCode, cause)
		assert.Contains(t, result.Stderr, cause)
	}
	// The service starts without its broker, so these reach the log.
	for flag, cause := range map[string]string{
		broker: "certificate signed by unknown authority",
		trustedBroker + "&server_name_indication=broker.test": "not broker.test",
	} {
		wary := system.Start(flag)
		harness.Await(t, "the log says "+cause, func() bool { return strings.Contains(wary.Log(), cause) })
		wary.Kill()
	}
}

// behindTLS ends TLS in front of a server, and returns its URL through there, without options.
func behindTLS(t *testing.T, serverURL string, config *tls.Config) string {
	t.Helper()
	address, err := url.Parse(serverURL)
	require.NoError(t, err)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func(target string) {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", target)
			if err != nil {
				_ = client.Close()
				continue
			}
			go pipe(client, server)
			go pipe(server, client)
		}
	}(address.Host)
	address.Host, address.RawQuery = listener.Addr().String(), ""
	return address.String()
}

func pipe(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	_ = to.Close()
}
