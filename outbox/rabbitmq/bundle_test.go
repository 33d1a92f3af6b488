package rabbitmq

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
)

func TestOnlyASoundBundleIsTakenApart(t *testing.T) {
	bodiesOf := func(bundle string) (bodies []string) {
		for _, message := range unpack(nil, &amqp.Delivery{ContentType: bundleContentType, Body: []byte(bundle)}) {
			bodies = append(bodies, string(message.Body))
		}
		return bodies
	}
	assert.Equal(t, []string{`{"a": "]"}`, `[1]`, `2`}, bodiesOf(" [ {\"a\": \"]\"} ,\n[1],2 ]\n"))
	for _, unsound := range []string{``, `[]`, `{}`, `[{}`, `[{},]`, `[{},{`, `[{}] {}`, "[\"\xff\"]"} {
		assert.Equal(t, []string{unsound}, bodiesOf(unsound))
	}
}
