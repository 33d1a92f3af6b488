package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/purchased/purchased/internal/httpapi"
)

// Longer than the service takes to answer anything but an upload.
const callTimeout = 30 * time.Second

// located is embedded by commands that call a running service.
type located struct {
	URL string `env:"PURCHASED_URL" default:"http://127.0.0.1:8080" help:"Where the service is."`
}

// operator is located, for routes that need the operator token or a staff token.
type operator struct {
	located
	OperatorToken string `env:"PURCHASED_OPERATOR_TOKEN" required:"" help:"The operator token, or your own staff token; of a list, the first."`
}

// call sends body, unless it is nil, as JSON, and decodes the answer into result.
// An error that the service sent is a *httpapi.Problem.
func (o operator) call(ctx context.Context, method, path string, body, result any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var encoded bytes.Buffer
	if body != nil {
		if err := json.MarshalWrite(&encoded, body); err != nil {
			return err
		}
	}
	return o.send(ctx, method, path, &encoded, result)
}

// send is call for a body that is streamed as it is, with no limit on time.
// A result that is an io.Writer gets the answer as it is.
func (o operator) send(ctx context.Context, method, path string, body io.Reader, result any) error {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(o.URL, "/")+path, body)
	if err != nil {
		return fmt.Errorf("PURCHASED_URL must be like http://127.0.0.1:8080: %w", errors.Unwrap(err))
	}
	token, _, _ := strings.Cut(o.OperatorToken, ",")
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("no answer from the service; check PURCHASED_URL: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusMultipleChoices {
		problem := &httpapi.Problem{Status: response.StatusCode}
		if json.UnmarshalRead(response.Body, problem) != nil || problem.Detail == "" {
			problem.Detail = "the answer was " + response.Status + ", and not from purchased; check PURCHASED_URL"
		}
		return problem
	}
	if out, isFile := result.(io.Writer); isFile {
		_, err = io.Copy(out, response.Body)
	} else {
		err = json.UnmarshalRead(response.Body, result)
	}
	if err != nil {
		return fmt.Errorf("read the service's answer: %w", err)
	}
	return nil
}

// listAll follows a list's pages to its end.
func listAll[T any](ctx context.Context, o operator, path string) ([]T, error) {
	var all []T
	for cursor := new(""); cursor != nil; {
		var page httpapi.Page[T]
		if err := o.call(ctx, http.MethodGet, path+"?limit=1000&cursor="+url.QueryEscape(*cursor), nil, &page); err != nil {
			return nil, err
		}
		all, cursor = append(all, page.Data...), page.NextCursor
	}
	return all, nil
}
