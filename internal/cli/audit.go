package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/purchased/purchased/internal/audit"
	"github.com/purchased/purchased/internal/service"
)

type auditCommand struct {
	direct
	reporting
	Receipts service.ReceiptsConfig `embed:""`
	Repair   bool                   `help:"Send missing effects again, under their original dedup keys. Never changes money."`
	Transit  time.Duration          `default:"30s" help:"How long after its publication an event may still have no effect."`
	Limit    int                    `default:"20" help:"Most findings to list for each check. All are counted."`
}

// Validate runs before kong's own complaint about a missing flag, and says more.
func (c *auditCommand) Validate() error {
	switch {
	case c.DatabaseURL == "":
		return errors.New("it reads the database itself, not the service at PURCHASED_URL: set PURCHASED_DATABASE_URL or --database-url")
	case c.Transit < 0 || c.Limit < 0:
		return errors.New("--transit and --limit cannot be negative")
	}
	return nil
}

func (c *auditCommand) Run(ctx context.Context, env *Env) error {
	templates, err := c.Receipts.Load()
	if err != nil {
		return err
	}
	pool, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer pool.Close()
	run := audit.Run
	if c.Repair {
		run = audit.Repair
	}
	report, err := run(ctx, pool, audit.Options{Transit: c.Transit, Limit: c.Limit, Templates: templates})
	if err != nil {
		return err
	}
	if err := c.report(env, report, func(out io.Writer) { printAudit(out, report) }); err != nil || report.Findings == 0 {
		return err
	}
	return fmt.Errorf("findings: %d; docs/runbook.md says what each means", report.Findings)
}

func printAudit(out io.Writer, report audit.Report) {
	fmt.Fprintf(out, "Ran %d checks on the snapshot of %s. Ledger entries: %d. Purchases: %d.\n",
		len(report.Checks), report.At.Format(time.RFC3339), report.Entries, report.Purchases)
	if report.Findings == 0 {
		fmt.Fprintln(out, "No findings.")
		return
	}
	for _, result := range report.Checks {
		if result.Count > 0 {
			fmt.Fprintf(out, "\n%s: %d\n", result.Check, result.Count)
		}
		for _, finding := range result.Listed {
			fmt.Fprintf(out, "  %s: %s\n", finding.Subject, finding.Detail)
		}
		if more := result.Count - int64(len(result.Listed)); more > 0 {
			fmt.Fprintf(out, "  and %d more\n", more)
		}
	}
	if done := report.Repairs; done != nil {
		fmt.Fprintf(out, "\nEvents sent again: %d. Mails restored: %d. Markers restored: %d.\n", done.Resent, done.Mails, done.Markers)
		if done.Withheld > 0 {
			fmt.Fprintf(out, "Events withheld, because a wrong sales counter may include them already: %d.\n", done.Withheld)
		}
		fmt.Fprintln(out, "Audit again once the outbox has drained.")
	}
}
