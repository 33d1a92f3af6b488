package e2e

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/e2e/harness"
	"github.com/purchased/purchased/internal/problem"
)

// Each rule is one that oapi-codegen or openapi-typescript needs.
func TestTheContractMakesExactClients(t *testing.T) {
	t.Parallel()
	contract, err := harness.Contract()
	require.NoError(t, err) // it refuses an operationId that is used twice
	for path, item := range contract.Paths.Map() {
		for method, operation := range item.Operations() {
			where := method + " " + path
			assert.Regexp(t, `^[a-z][A-Za-z]+$`, operation.OperationID, "the operationId of %s", where)
			for _, parameter := range operation.Parameters {
				walkSchema(where+" "+parameter.Value.Name, parameter.Value.Schema, exactNumbers(t))
			}
			if operation.RequestBody != nil {
				for _, media := range operation.RequestBody.Value.Content {
					walkSchema(where, media.Schema, exactNumbers(t))
					walkSchema(where, media.Schema, optionalFields(t))
				}
			}
			for _, response := range operation.Responses.Map() {
				for kind, media := range response.Value.Content {
					assert.True(t, !strings.HasSuffix(kind, "json") || media.Schema.Ref != "", "the answer of %s needs a named schema", where)
					walkSchema(where, media.Schema, exactNumbers(t))
				}
			}
		}
	}

	var listed []problem.Code
	for _, code := range contract.Components.Schemas["Code"].Value.Enum {
		listed = append(listed, problem.Code(code.(string)))
	}
	assert.Equal(t, problem.Codes(), listed, "the schema Code")
}

func exactNumbers(t *testing.T) func(string, *openapi3.Schema) {
	return func(where string, schema *openapi3.Schema) {
		switch {
		case schema.Type.Is("number"):
			assert.Equal(t, "double", schema.Format, "%s would be a float32", where)
		case schema.Type.Is("integer") && schema.Extensions["x-go-type"] == nil && (schema.Max == nil || *schema.Max > math.MaxInt32):
			assert.Equal(t, "int64", schema.Format, where)
		}
	}
}

func optionalFields(t *testing.T) func(string, *openapi3.Schema) {
	return func(where string, schema *openapi3.Schema) {
		for name, field := range schema.Properties {
			if slices.Contains(schema.Required, name) {
				continue
			}
			assert.Nil(t, field.Value.Default, "a default makes %s.%s required in TypeScript: put it in the description", where, name)
			assert.True(t, !field.Value.Nullable || field.Value.Extensions["x-omitempty"] == true,
				"%s.%s needs x-omitempty, or a Go client sends null for it, which resets it", where, name)
		}
	}
}

func walkSchema(where string, ref *openapi3.SchemaRef, visit func(string, *openapi3.Schema)) {
	if ref == nil {
		return
	}
	schema := ref.Value
	visit(where, schema)
	for name, field := range schema.Properties {
		walkSchema(where+"."+name, field, visit)
	}
	for _, part := range slices.Concat(schema.AllOf, schema.OneOf, openapi3.SchemaRefs{schema.Items, schema.AdditionalProperties.Schema}) {
		walkSchema(where, part, visit)
	}
}
