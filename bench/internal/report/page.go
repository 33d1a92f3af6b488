package report

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const chartFile = "performance.svg"

// Command rewrites the page. Its flags say where results go.
type Command struct {
	Results string `default:"bench/results" help:"Directory of the stored results."`
	Page    string `default:"docs/performance.md" help:"The page whose tables are rewritten. The chart goes beside it."`
}

// Store replaces a workload's stored result, and rewrites the page.
func (c *Command) Store(result *Result) error {
	if err := WriteJSON(filepath.Join(c.Results, fmt.Sprintf("%s.%s.json", result.Suite, result.Name)), result); err != nil {
		return err
	}
	return c.Run()
}

// Run writes each suite's headlines between its markers in the page, and all the rest beside the results.
func (c *Command) Run() error {
	text, err := os.ReadFile(c.Page)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = []byte("# Performance\n"), os.MkdirAll(filepath.Dir(c.Page), 0o755)
	}
	if err != nil {
		return err
	}
	page := string(text)
	for _, suite := range []Suite{Compare, Wide} {
		results, err := readResults(c.Results, suite)
		if err != nil {
			return err
		}
		if len(results) == 0 {
			continue
		}
		detail := filepath.Join(c.Results, string(suite)+".md")
		if err := os.WriteFile(detail, []byte("# `make "+string(suite)+"`\n\n"+Markdown(results...)), 0o644); err != nil {
			return err
		}
		section, _, _ := strings.Cut(Markdown(headlines(results)...), "### ")
		if svg, drawn := chart(results); drawn {
			if err := os.WriteFile(filepath.Join(filepath.Dir(c.Page), chartFile), []byte(svg), 0o644); err != nil {
				return err
			}
			section = "![Purchases a second, by workload and system](" + chartFile + ")\n\n" + section
		}
		if page, err = splice(page, suite, section); err != nil {
			return fmt.Errorf("%s: %w", c.Page, err)
		}
	}
	return os.WriteFile(c.Page, []byte(page), 0o644)
}

// headlines keeps each workload's first figure, and any other that misses its target.
func headlines(results []Result) []Result {
	results = slices.Clone(results)
	for i, result := range results {
		results[i].Figures = nil
		for n, figure := range result.Figures {
			if n == 0 || figure.Verdict == NotMet {
				results[i].Figures = append(results[i].Figures, figure)
			}
		}
	}
	return results
}

func splice(page string, suite Suite, section string) (string, error) {
	begin, end := fmt.Sprintf("<!-- %s:begin -->", suite), fmt.Sprintf("<!-- %s:end -->", suite)
	before, rest, found := strings.Cut(page, begin)
	if !found {
		before, rest = page+"\n", end+"\n"
	}
	_, after, found := strings.Cut(rest, end)
	if !found {
		return "", fmt.Errorf("%s has no %s after it", begin, end)
	}
	return before + begin + "\n" + section + end + after, nil
}

// Markdown is one summary of all the results, and then the detail of each.
func Markdown(results ...Result) string {
	summary := Table{Header: []string{"workload", "figure", "target", "measured: median (range)", "verdict"}}
	var machines []string
	var detail strings.Builder
	for _, result := range results {
		title := result.Title
		for _, figure := range result.Figures {
			summary.Rows = append(summary.Rows, []string{title, figure.What, figure.Target, figure.Measured, string(figure.Verdict)})
			title = ""
		}
		if !slices.Contains(machines, result.Machine) {
			machines = append(machines, result.Machine)
		}
		fmt.Fprintf(&detail, "### %s\n\n%s Set-up %d.\n\n", result.Title, result.Method, slices.Index(machines, result.Machine)+1)
		for _, table := range result.Tables {
			detail.WriteString(table.markdown())
		}
	}
	text := summary.markdown()
	for i, machine := range machines {
		text += fmt.Sprintf("Set-up %d: %s.\n\n", i+1, machine)
	}
	return text + detail.String()
}

func (t Table) markdown() string {
	var text strings.Builder
	for _, cells := range append([][]string{t.Header, slices.Repeat([]string{"---"}, len(t.Header))}, t.Rows...) {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | "))
	}
	return text.String() + "\n"
}
