package httpapi

import (
	"bytes"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

// What is accepted must mean the same to an independent decoder, and what is refused must be a 400.
func FuzzDecodePurchase(f *testing.F) {
	f.Add([]byte(`{"user_id":"ann","item_id":7,"quantity":2,"expected_price":null}`))
	f.Add([]byte(`{"user_id":[{"a":1,"a":2}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var body purchaseBody
		if err := decodeStrictly(data, &body); err != nil {
			require.Equal(t, http.StatusBadRequest, problemOf(err).Status)
			return
		}
		if body.User == "" {
			return
		}
		var plain struct {
			User     any    `json:"user_id"`
			Quantity *int64 `json:"quantity"`
		}
		decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF"))))
		decoder.UseNumber()
		require.NoError(t, decoder.Decode(&plain))
		require.EqualValues(t, plain.User, body.User)
		require.EqualValues(t, valueOr(plain.Quantity, 1), valueOr(body.Quantity, 1))
	})
}

func FuzzCursor(f *testing.F) {
	f.Add("potion", "InBvdGlvbiI")
	f.Fuzz(func(t *testing.T, key, noise string) {
		if _, err := decodeCursor[string]("/items", noise); err != nil {
			require.Equal(t, http.StatusBadRequest, problemOf(err).Status)
		}
		cursor, err := encodeCursor("/items", key)
		if err != nil {
			return // not UTF-8, which no stored key is
		}
		decoded, err := decodeCursor[string]("/items", cursor)
		require.NoError(t, err)
		require.Equal(t, key, decoded)
		_, err = decodeCursor[string]("/itemz", cursor)
		require.Error(t, err)
	})
}
