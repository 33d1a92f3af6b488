// Package report stores results, and turns them into the tables and the chart
// of the documentation.
package report

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// A Suite is a make target, and names the markers of its part of the page.
type Suite string

// The suites.
const (
	Compare Suite = "bench"
	Wide    Suite = "bench-wide"
)

// A Verdict says whether a figure meets its target. It is empty without one.
type Verdict string

// The verdicts.
const (
	Met    Verdict = "met"
	NotMet Verdict = "**not met**"
)

// A Result is all that one workload measured.
type Result struct {
	Suite       Suite
	Name, Title string
	Position    int
	Machine     string
	// Method says how, and at what sizes, it was measured.
	Method  string
	Figures []Figure
	Tables  []Table
	Bars    []Bar
	// Runs holds the raw figures, for whoever wants to check the rest.
	Runs any
}

// A Figure is one line of the summary.
type Figure struct {
	What, Target, Measured string
	Verdict                Verdict
}

// A Table is detail.
type Table struct {
	Header []string
	Rows   [][]string
}

// A Bar is one system's purchases a second, in the chart.
type Bar struct {
	System string
	Rate   float64
}

// Judge adds a figure that has a target.
func (r *Result) Judge(what, target, measured string, met bool) {
	verdict := NotMet
	if met {
		verdict = Met
	}
	r.Figures = append(r.Figures, Figure{what, target, measured, verdict})
}

// Note adds a figure that has no target.
func (r *Result) Note(what, measured string) {
	r.Figures = append(r.Figures, Figure{What: what, Measured: measured})
}

// JudgeMemory adds peak resident memory, which passes only if it was measured.
func (r *Result) JudgeMemory(peakMB float64) {
	const limitMB = 200
	r.Judge("peak resident memory", Text("under %d MB", limitMB), Megabytes(peakMB), peakMB > 0 && peakMB < limitMB)
}

// Megabytes writes an amount of memory, where zero means unknown.
func Megabytes(mb float64) string {
	if mb == 0 {
		return "not measured"
	}
	return Text("%.0f MB", mb)
}

// Text is fmt.Sprintf with thousands separated.
func Text(format string, args ...any) string {
	return message.NewPrinter(language.English).Sprintf(format, args...)
}

// A Sample is one figure from each of several runs. It is never empty.
type Sample []float64

// Each takes a figure from each run.
func Each[T any](runs []T, figure func(T) float64) (sample Sample) {
	for _, run := range runs {
		sample = append(sample, figure(run))
	}
	return sample
}

// Over divides pair by pair.
func (s Sample) Over(other Sample) (ratios Sample) {
	for i := range s {
		ratios = append(ratios, s[i]/other[i])
	}
	return ratios
}

// Median is the middle value.
func (s Sample) Median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[len(s)/2] + sorted[(len(s)-1)/2]) / 2
}

// Show writes the median with a verb such as %.1f and a unit, and then the range.
func (s Sample) Show(verb, unit string) string {
	text := Text(verb, s.Median()) + unit
	if len(s) > 1 {
		text += Text(" ("+verb+" to "+verb+")", slices.Min(s), slices.Max(s))
	}
	return text
}

// WriteJSON writes value to a file, making its directory if need be.
func WriteJSON(path string, value any) error {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.WithIndent(" "))
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

func readResults(dir string, suite Suite) ([]Result, error) {
	paths, err := filepath.Glob(filepath.Join(dir, string(suite)+".*.json"))
	results := make([]Result, len(paths))
	for i, path := range paths {
		text, readErr := os.ReadFile(path)
		err = errors.Join(err, readErr, json.Unmarshal(text, &results[i]))
	}
	slices.SortFunc(results, func(a, b Result) int { return cmp.Compare(a.Position, b.Position) })
	return results, err
}
