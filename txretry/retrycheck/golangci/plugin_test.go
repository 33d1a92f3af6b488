package golangci_test

import (
	"testing"

	"github.com/golangci/plugin-module-register/register"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/purchased/purchased/txretry/retrycheck/golangci"
)

func TestSettingsBecomeFlags(t *testing.T) {
	newPlugin, err := register.GetPlugin("retrycheck")
	require.NoError(t, err)

	plugin, err := newPlugin(map[string]any{"strict": true, "retry": []string{"a.com/db.InTx", "a.com/db.Store.InTx"}})
	require.NoError(t, err)
	analyzers, err := plugin.BuildAnalyzers()
	require.NoError(t, err)
	require.Len(t, analyzers, 1)
	assert.Equal(t, "true", analyzers[0].Flags.Lookup("strict").Value.String())
	assert.Equal(t, "a.com/db.InTx,a.com/db.Store.InTx", analyzers[0].Flags.Lookup("retry").Value.String())

	_, err = newPlugin(map[string]any{"strickt": true})
	require.ErrorContains(t, err, "strickt")

	plugin, err = newPlugin(map[string]any{"tx": []string{"Tx"}})
	require.NoError(t, err)
	_, err = plugin.BuildAnalyzers()
	assert.ErrorContains(t, err, `"Tx" is not of the form`)
}
