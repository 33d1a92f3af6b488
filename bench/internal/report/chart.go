package report

import (
	"fmt"
	"html"
	"strings"
)

// chart draws every result's bars on one scale. The first bar of each is ours.
func chart(results []Result) (svg string, drawn bool) {
	const width, labelWidth, barWidth, line = 760, 240, 430, 22
	var longest float64
	for _, result := range results {
		for _, bar := range result.Bars {
			longest = max(longest, bar.Rate)
		}
	}
	var body strings.Builder
	y := line
	for _, result := range results {
		if len(result.Bars) == 0 {
			continue
		}
		y += line * 3 / 2
		fmt.Fprintf(&body, `<text x="16" y="%d" font-weight="bold">%s</text>`+"\n", y, html.EscapeString(result.Title))
		colour := "#1f6feb"
		for _, bar := range result.Bars {
			y += line
			length := bar.Rate / longest * barWidth
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-8, y, html.EscapeString(bar.System))
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/>`, labelWidth, y-13, length, colour)
			fmt.Fprintf(&body, `<text x="%.1f" y="%d">%s</text>`+"\n", labelWidth+length+6, y, Text("%.0f", bar.Rate))
			colour = "#8c959f"
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="16" y="%d" font-size="15">Purchases a second, with mail and counter applied (medians)</text>
%s</svg>
`, width, y+line, line+2, &body), longest > 0
}
