package sheet_test

import (
	"bytes"
	"encoding/csv"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/sheet"
)

func TestWhatIsExportedReadsBackExactly(t *testing.T) {
	pieces := []string{"a", "7", "'", `"`, "=", ";", ",", "\t", "\r", "\n", " ", "\u200b", "-", "true", "sep", "한", "01a2d77d-39ca-70e9-9f1f-ba26e2045e9b"}
	random := rand.New(rand.NewPCG(1, 2))
	records, want := [][]string{{"n", "first", "last"}}, []string{}
	for range 3000 {
		var text string
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		records, want = append(records, []string{"1", sheet.Escape(text), sheet.Escape(text)}), append(want, text, text)
	}
	var file bytes.Buffer
	require.NoError(t, csv.NewWriter(&file).WriteAll(records))

	table, err := sheet.Open(&file, sheet.Options{Key: "n"})
	require.NoError(t, err)
	var got []string
	for row := range table.Rows() {
		for _, column := range []int{1, 2} {
			text, err := sheet.Text(row.Cell(column))
			require.NoError(t, err)
			got = append(got, text)
		}
	}
	require.NoError(t, table.Err())
	assert.Equal(t, want, got)
}

func TestOtherApostrophesAreKept(t *testing.T) {
	for _, cell := range []string{"'tis", "O'Neil", "a;'b", "'"} {
		text, err := sheet.Text(cell)
		require.NoError(t, err)
		assert.Equal(t, cell, text)
	}
}

func TestWholeNumbersAreNeverGuessed(t *testing.T) {
	for cell, want := range map[string]int64{
		"5": 5, "-5": -5, "１５": 15, "5.0": 5, "5,00": 5, "1 000": 1000, "1\u202f000": 1000, "1'000": 1000,
		"1,000,000": 1e6, "1.000.000": 1e6, "1,000.00": 1000, "1.000,00": 1000,
	} {
		got, err := sheet.Whole(cell)
		require.NoError(t, err, cell)
		assert.Equal(t, want, got, cell)
	}
	for _, cell := range []string{"", "1,000", "1.000", "1.5", "1E+17", "$5", "5 gold", "1 00", strings.Repeat("9", 20)} {
		_, err := sheet.Whole(cell)
		assert.Error(t, err, cell)
	}
}
