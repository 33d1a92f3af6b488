package catalogue

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/purchased/purchased/internal/sheet"
	"github.com/purchased/purchased/purchase"
)

// A column is one field of an item, in both directions. One without read is only exported.
type column struct {
	heading string
	write   func(*purchase.Listing) string
	read    func(*cellReader, string) error
}

// A cellReader gathers one row's edit.
type cellReader struct {
	purchase.Edit
	zone *time.Location
}

type terms = purchase.Terms

var columns = []column{
	{"item_id", func(l *purchase.Listing) string { return sheet.Escape(l.ID) }, func(r *cellReader, cell string) (err error) {
		r.Item, err = readText[purchase.ItemID](cell, nil)
		return err
	}},
	{"name", func(l *purchase.Listing) string { return sheet.Escape(l.Name) }, func(r *cellReader, cell string) (err error) {
		r.Terms.Name, err = sheet.Text(cell)
		return err
	}},
	optional("price", func(t *terms) **purchase.Amount { return &t.Price }, sheet.Number, readWhole),
	optional("currency", func(t *terms) **purchase.Currency { return &t.Currency }, sheet.Escape, readText),
	optional("cost", func(t *terms) **purchase.Goods { return &t.Cost }, writeJSON, readJSON),
	optional("contents", func(t *terms) **purchase.Goods { return &t.Contents }, writeJSON, readJSON),
	optional("stock", func(t *terms) **purchase.Quantity { return &t.Stock }, sheet.Number, readWhole),
	optional("per_user_limit", func(t *terms) **purchase.Quantity { return &t.PerUserLimit }, sheet.Number, readWhole),
	optional("limit_resets", func(t *terms) **purchase.Resets { return &t.LimitResets }, writeJSON, readJSON),
	optional("sale_starts_at", func(t *terms) **time.Time { return &t.SaleStartsAt }, writeTime, ReadTime),
	optional("sale_ends_at", func(t *terms) **time.Time { return &t.SaleEndsAt }, writeTime, ReadTime),
	optional("active", func(t *terms) **bool { return &t.Active }, strconv.FormatBool, readBool),
	optional("receipt", func(t *terms) **bool { return &t.Receipt }, strconv.FormatBool, readBool),
	{"metadata", func(l *purchase.Listing) string { return escapeJSON(string(l.Metadata)) }, func(r *cellReader, cell string) error {
		return unmarshal(cell, &r.Terms.Metadata)
	}},
	{"version", func(l *purchase.Listing) string { return sheet.Number(l.Version) }, nil},
	{"sold", func(l *purchase.Listing) string { return string(l.Sold) }, nil},
}

// optional is the column of a field whose empty cell is nil.
func optional[T any](heading string, field func(*terms) **T, write func(T) string, read func(string, *time.Location) (T, error)) column {
	return column{
		heading: heading,
		write: func(l *purchase.Listing) string {
			if value := *field(&l.Terms); value != nil {
				return write(*value)
			}
			return ""
		},
		read: func(r *cellReader, cell string) error {
			value, err := read(cell, r.zone)
			*field(&r.Terms) = &value
			return err
		},
	}
}

// Header is the first row of an export.
func Header() []string {
	headings := make([]string, len(columns))
	for i, column := range columns {
		headings[i] = column.heading
	}
	return headings
}

// Cells is an item's row in an export.
func Cells(listing purchase.Listing) []string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = column.write(&listing)
	}
	return cells
}

func readText[S ~string](cell string, _ *time.Location) (S, error) {
	text, err := sheet.Text(cell)
	return S(text), err
}

func readWhole[N ~int64](cell string, _ *time.Location) (N, error) {
	number, err := sheet.Whole(cell)
	return N(number), err
}

func readBool(cell string, _ *time.Location) (bool, error) {
	switch strings.ToLower(cell) {
	case "true", "yes", "y", "1":
		return true, nil
	case "false", "no", "n", "0":
		return false, nil
	}
	return false, fmt.Errorf("%.60q is neither true nor false", cell)
}

func writeJSON[T any](value T) string {
	text, _ := json.Marshal(value, json.Deterministic(true)) // it came from JSON
	return escapeJSON(string(text))
}

// escapeJSON leaves an object bare where it can, as no spreadsheet runs or converts one.
func escapeJSON(text string) string {
	escaped := sheet.Escape(text)
	if strings.HasPrefix(text, "{") && escaped[1:] == text {
		return text
	}
	return escaped
}

func readJSON[T any](cell string, _ *time.Location) (value T, err error) {
	err = unmarshal(cell, &value)
	return value, err
}

func unmarshal(cell string, into any) error {
	text, err := sheet.Text(cell)
	if err != nil {
		return err
	}
	if json.Unmarshal([]byte(text), into, json.RejectUnknownMembers(true)) == nil {
		return nil
	}
	example := `{"tag":"new"}`
	switch into.(type) {
	case *purchase.Goods:
		example = `{"currencies":{"gold":100},"items":{"potion":2}}`
	case *purchase.Resets:
		example = `{"every":"day","at":"05:00","zone":"Asia/Seoul"}`
	}
	return fmt.Errorf("%.60q is not JSON such as %s", text, example)
}
