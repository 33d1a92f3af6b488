package catalogue

import (
	"bytes"
	"encoding/csv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/purchase"
)

func TestTimesAreReadOrRefusedButNeverGuessed(t *testing.T) {
	seoul, err := time.LoadLocation("Asia/Seoul")
	require.NoError(t, err)
	for cell, want := range map[string]string{
		"2027-01-31T18:00:00Z": "2027-01-31T18:00:00Z", "2027-01-31 18:00 UTC": "2027-01-31T18:00:00Z", "2027-01-31t18:00:00.25-03:30": "2027-01-31T21:30:00.25Z",
		"2027-01-31 18:00:00+09": "2027-01-31T09:00:00Z", "2027/1/31 9:05": "2027-01-31T00:05:00Z", "2027. 1. 31.": "2027-01-30T15:00:00Z",
		"2027-01-31 6:00 PM": "2027-01-31T09:00:00Z", "2027-01-31 12:00:01 am": "2027-01-30T15:00:01Z",
	} {
		at, err := ReadTime(cell, seoul)
		require.NoError(t, err, cell)
		assert.Equal(t, want, writeTime(at), cell)
	}
	for _, cell := range []string{"01/02/2027", "46418", "2027-02-30", "2027-01-31 24:00", "2027-01-31 18:00 KST", "2027-01-31 13:00 PM"} {
		_, err := ReadTime(cell, seoul)
		assert.ErrorContains(t, err, "year first", cell)
	}
	_, err = ReadTime("2027-01-31 18:00", nil)
	assert.ErrorContains(t, err, "--zone")
}

// What is read is refused with a cause, or is read the same from its own export.
func FuzzRead(f *testing.F) {
	f.Add("item_id,name,price,active,sale_ends_at\n'007,Hat,5,no,2027-01-31 18:00Z\n")
	f.Add("item_id;cost;metadata;limit_resets\nhat;{\"items\":{\"a\":1}};[1];{\"every\":\"day\"}\n")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Read(strings.NewReader(text), Options{})
		if err != nil {
			require.Equal(t, problem.InvalidCatalogue, problem.CodeOf(err))
			return
		}
		export := func(file *File) [][]string {
			records := [][]string{Header()}
			for _, edit := range file.Edits {
				records = append(records, Cells(purchase.Listing{Item: purchase.Item{ID: edit.Item, Terms: edit.Terms}, Sold: "0"}))
			}
			return records
		}
		var exported bytes.Buffer
		require.NoError(t, csv.NewWriter(&exported).WriteAll(export(file)))
		if again, err := Read(&exported, Options{}); err == nil { // a year can leave the range in UTC
			require.Equal(t, export(file), export(again))
		}
	})
}
