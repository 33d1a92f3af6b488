package testenv

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"testing"

	"github.com/purchased/purchased/internal/devstack"
)

type broker struct{ amqpURL, managementURL string }

var sharedBroker = sync.OnceValues(func() (broker, error) {
	running := broker{os.Getenv(AMQPURLVar), os.Getenv(ManagementURLVar)}
	if (running.amqpURL == "") != (running.managementURL == "") {
		return broker{}, fmt.Errorf("set both %s and %s, or neither", AMQPURLVar, ManagementURLVar)
	}
	if running.amqpURL != "" {
		return running, nil
	}
	server, err := startShared(devstack.StartRabbitMQ, discardRabbitMQ)
	if err != nil {
		return broker{}, err
	}
	return broker{server.URL(), server.ManagementURL()}, nil
})

// AMQPURL returns a new empty virtual host, which is deleted when the test ends.
func AMQPURL(t testing.TB) string {
	t.Helper()
	amqpURL, remove, err := newVirtualHost()
	return scoped(t, amqpURL, remove, err)
}

// MustAMQPURL is AMQPURL for examples. It panics on failure.
func MustAMQPURL() (amqpURL string, remove func()) { return must(newVirtualHost()) }

// newVirtualHost uses the HTTP API, as rabbitmqctl costs a second of CPU. The
// API gives the creator all permissions.
func newVirtualHost() (amqpURL string, remove func() error, err error) {
	server, err := sharedBroker()
	if err != nil {
		return "", nil, err
	}
	name := uniqueName()
	if amqpURL, err = withPath(server.amqpURL, name); err != nil {
		return "", nil, err
	}
	remove = func() error { return server.manageVirtualHost(http.MethodDelete, name) }
	return amqpURL, remove, server.manageVirtualHost(http.MethodPut, name)
}

func (b broker) manageVirtualHost(method, name string) error {
	ctx, cancel := context.WithTimeout(context.Background(), adminTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, b.managementURL+"/api/vhosts/"+name, http.NoBody)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true // an idle connection would look like a leaked goroutine
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		reason, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s virtual host %s: %s: %s", method, name, response.Status, reason)
	}
	return nil
}
