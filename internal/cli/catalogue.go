package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"

	"github.com/purchased/purchased/internal/catalogue"
)

type catalogueCommand struct {
	Export catalogueExport `cmd:"" help:"Print the catalogue as CSV."`
	Apply  catalogueApply  `cmd:"" help:"Add and change items from a CSV file, all or nothing. It removes nothing."`
}

type catalogueExport struct{ operator }

func (c *catalogueExport) Run(ctx context.Context, env *Env) error {
	return c.send(ctx, http.MethodGet, "/catalogue.csv", nil, env.Stdout)
}

type catalogueApply struct {
	operator
	reporting
	File     *os.File `arg:"" help:"The spreadsheet, saved as CSV; - for standard input."`
	DryRun   bool     `help:"Show the difference, and change nothing."`
	Zone     string   `help:"The time zone of times that name none, such as Asia/Seoul."`
	Encoding string   `help:"The file's encoding, such as euc-kr, if it is not UTF-8."`
}

func (c *catalogueApply) Run(ctx context.Context, env *Env) error {
	query := url.Values{"dry_run": {strconv.FormatBool(c.DryRun)}, "zone": {c.Zone}, "encoding": {c.Encoding}}
	var report catalogue.Report
	if err := c.send(ctx, http.MethodPost, "/catalogue?"+query.Encode(), c.File, &report); err != nil {
		return err
	}
	return c.report(env, report, func(out io.Writer) {
		for _, change := range report.Changes {
			verb := "change"
			if change.Added {
				verb = "add"
			}
			fmt.Fprintf(out, "line %d: %s %q\n", change.Line, verb, change.Item)
			for _, field := range change.Fields {
				if change.Added {
					fmt.Fprintf(out, "  %s: %s\n", field.Field, field.To)
				} else {
					fmt.Fprintf(out, "  %s: %s -> %s\n", field.Field, field.From, field.To)
				}
			}
		}
		fmt.Fprintf(out, "%d added, %d changed, %d unchanged.\n", report.Added, report.Changed, report.Unchanged)
		if report.DryRun {
			fmt.Fprintln(out, "This was a dry run, so nothing has changed.")
		}
	})
}
