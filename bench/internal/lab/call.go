package lab

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// A Call is a request with the operator's token and a new idempotency key.
type Call struct {
	Method, Path, Body string
	Header             http.Header
	// Want is the status that it must get, 200 by default.
	Want int
	// Into, if set, receives the body as it streams.
	Into io.Writer
}

// An Answer is what a call got.
type Answer struct {
	Header http.Header
	Body   []byte
}

// Call sends one request. It follows no redirect.
func (s *Service) Call(ctx context.Context, call Call) (Answer, error) {
	request, err := http.NewRequestWithContext(ctx, call.Method, "http://"+s.Address+call.Path, strings.NewReader(call.Body))
	if err != nil {
		return Answer{}, err
	}
	if call.Header != nil {
		request.Header = call.Header.Clone()
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Idempotency-Key", rand.Text())
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return Answer{}, fmt.Errorf("%s %s: %w", call.Method, call.Path, err)
	}
	defer response.Body.Close()
	var body bytes.Buffer
	if want := cmp.Or(call.Want, http.StatusOK); response.StatusCode != want {
		_, _ = io.CopyN(&body, response.Body, 500) // only for the message
		return Answer{}, fmt.Errorf("%s %s: got %d, not %d: %s", call.Method, call.Path, response.StatusCode, want, &body)
	}
	_, err = io.Copy(cmp.Or[io.Writer](call.Into, &body), response.Body)
	return Answer{Header: response.Header, Body: body.Bytes()}, err
}

// Decode sends one request and decodes its answer.
func (s *Service) Decode(ctx context.Context, call Call, into any) error {
	answer, err := s.Call(ctx, call)
	if err != nil {
		return err
	}
	return json.Unmarshal(answer.Body, into)
}

// Metric sums the series whose names begin with prefix and whose labels include label.
func (s *Service) Metric(ctx context.Context, prefix, label string) (int, error) {
	answer, err := s.Call(ctx, Call{Method: http.MethodGet, Path: "/metrics"})
	if err != nil {
		return 0, err
	}
	var sum float64
	err = fmt.Errorf("/metrics has no %s with %s", prefix, label)
	for line := range strings.Lines(string(answer.Body)) {
		if strings.HasPrefix(line, prefix) && strings.Contains(line, label) {
			var value float64
			if value, err = strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64); err != nil {
				break
			}
			sum += value
		}
	}
	return int(sum), err
}

// Draft creates a campaign and uploads its recipients.
func (s *Service) Draft(ctx context.Context, id, content string, recipients []string) error {
	if _, err := s.Call(ctx, Call{Method: http.MethodPut, Path: "/campaigns/" + id, Body: content}); err != nil {
		return err
	}
	_, err := s.Call(ctx, Call{Method: http.MethodPost, Path: "/campaigns/" + id + "/recipients", Body: RecipientFile(recipients)})
	return err
}

// RecipientFile is a CSV file of users.
func RecipientFile(users []string) string { return "user_id\n" + strings.Join(users, "\n") + "\n" }

// Deliver starts a campaign, and waits until that many recipients have their mail.
func (s *Service) Deliver(ctx context.Context, id string, recipients int) error {
	if _, err := s.Call(ctx, Call{Method: http.MethodPost, Path: "/campaigns/" + id + "/start?allow_new_users=true"}); err != nil {
		return err
	}
	_, err := Await(ctx, recipients, func() (int, error) {
		var progress struct {
			Delivered int `json:"delivered"`
		}
		err := s.Decode(ctx, Call{Method: http.MethodGet, Path: "/campaigns/" + id}, &progress)
		return progress.Delivered, err
	})
	return err
}
