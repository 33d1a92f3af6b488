package roster

import (
	"errors"
	"fmt"
	"slices"

	"github.com/purchased/purchased/internal/problem"
	"github.com/purchased/purchased/internal/sheet"
	"github.com/purchased/purchased/purchase"
)

// Amounts are the columns that hold each row's own amounts. An empty cell is 0.
type Amounts struct {
	Headings []string
	// Optional allows a row whose amounts are all 0, as there is something else to give.
	Optional bool
}

func (a Amounts) find(table *sheet.Reader) (columns []int, err error) {
	for _, heading := range a.Headings {
		column, err := table.Column(heading)
		switch {
		case err != nil:
			return nil, err
		case column < 0 || column == table.Key:
			return nil, problem.New(problem.InvalidRecipients, "line %d: the amounts need a column headed %q beside the ids; the headings are %.40q",
				table.HeaderLine, heading, table.Header[:min(len(table.Header), 20)])
		}
		columns = append(columns, column)
	}
	return columns, nil
}

func (a Amounts) read(table *sheet.Reader, row *sheet.Row, columns []int) ([]int64, error) {
	if len(columns) == 0 {
		return nil, nil
	}
	if width := len(table.Header); row.FilledFrom(width) || row.Width() <= slices.Max(columns) || row.Stray >= 0 && row.Width() != width {
		return nil, errors.New("the cells do not line up with the header, so the amounts are unclear; give each amount a cell, write 1000 and not 1,000, and put quotes around a cell that holds a separator")
	}
	amounts, gives := make([]int64, len(columns)), a.Optional
	for i, column := range columns {
		var err error
		if cell := row.Cell(column); cell != "" {
			amounts[i], err = sheet.Whole(cell)
		}
		if err == nil {
			err = purchase.CheckWhole("the amount", amounts[i], 0)
		}
		if err != nil {
			return nil, fmt.Errorf("under %q, %w", a.Headings[i], err)
		}
		gives = gives || amounts[i] > 0
	}
	if !gives {
		return nil, errors.New("the row gives nothing; fill in an amount, or delete the row")
	}
	return amounts, nil
}
