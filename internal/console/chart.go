package console

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// Charts are SVG paths in a square of this side, which the page stretches.
const chartSide = 1000

// A plot is a drawing, and the value at its top edge.
type plot struct {
	Line, Area string
	Top        float64
}

// roundTop is the least of 1, 2, 5, 10, 20, 50... that no value exceeds.
func roundTop(values []float64) float64 {
	peak := 1.0
	for _, value := range values {
		if value > peak { // false for NaN, which max would return
			peak = value
		}
	}
	magnitude := math.Pow(10, math.Floor(math.Log10(peak)))
	for _, step := range []float64{1, 2, 5} {
		if peak <= step*magnitude {
			return step * magnitude
		}
	}
	return 10 * magnitude
}

func (p plot) y(value float64) int { return chartSide - int(math.Round(chartSide*value/p.Top)) }

// linePlot draws values against the right edge of so many slots, leaving a gap for each NaN.
func linePlot(values []float64, slots int) plot {
	p := plot{Top: roundTop(values)}
	var line, area strings.Builder
	known := func(i int) bool { return i >= 0 && i < len(values) && !math.IsNaN(values[i]) }
	for i, value := range values {
		if !known(i) {
			continue
		}
		x, y := chartSide*(slots-len(values)+i)/(slots-1), p.y(value)
		if !known(i - 1) {
			fmt.Fprintf(&line, "M%d %d", x, y)
			fmt.Fprintf(&area, "M%d %d", x, chartSide)
		}
		point := fmt.Sprintf("L%d %d", x, y)
		line.WriteString(point)
		area.WriteString(point)
		if !known(i + 1) {
			fmt.Fprintf(&area, "V%dZ", chartSide)
		}
	}
	p.Line, p.Area = line.String(), area.String()
	return p
}

// barPlot draws one bar for each value above zero.
func barPlot(values []float64) plot {
	p := plot{Top: roundTop(values)}
	var bars strings.Builder
	slot := chartSide / float64(len(values))
	for i, value := range values {
		if value > 0 {
			fmt.Fprintf(&bars, "M%.1f %dV%dh%.1fV%dZ", slot*(float64(i)+0.15), chartSide, p.y(value), slot*0.7, chartSide)
		}
	}
	p.Area = bars.String()
	return p
}

// figure writes a measurement, with a decimal only where it is small.
func figure(value float64) string {
	if value < 10 {
		return humanize.Ftoa(math.Round(value*10) / 10)
	}
	return humanize.Commaf(math.Round(value))
}
