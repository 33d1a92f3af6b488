package harness

import (
	"context"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"
)

// Contract is openapi.yaml, loaded and validated.
var Contract = sync.OnceValues(func() (*openapi3.T, error) {
	document, err := openapi3.NewLoader().LoadFromFile(filepath.Join(Root(), "openapi.yaml"))
	if err != nil {
		return nil, err
	}
	return document, document.Validate(context.Background())
})

var contractRouter = sync.OnceValues(func() (routers.Router, error) {
	document, err := Contract()
	if err != nil {
		return nil, err
	}
	return gorillamux.NewRouter(document)
})

// conforms checks a response against the contract. Only a route that does not
// exist may be missing from it.
func conforms(ctx context.Context, request *http.Request, response Response) error {
	router, err := contractRouter()
	if err != nil {
		return err
	}
	route, parameters, err := router.FindRoute(request)
	if err != nil {
		if response.Status == http.StatusNotFound || response.Status == http.StatusMethodNotAllowed {
			return nil
		}
		return err
	}
	return openapi3filter.ValidateResponse(ctx, &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, PathParams: parameters, Route: route},
		Status:                 response.Status,
		Header:                 response.Header,
		Body:                   io.NopCloser(strings.NewReader(response.Body)),
		Options:                &openapi3filter.Options{IncludeResponseStatus: true},
	})
}
