package wide

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/purchased/purchased/bench/internal/lab"
)

// command times a whole process. Its further arguments, if any, come from more.
func (t *tour) command(name string, more func(n int) []string) {
	t.measure("`purchased "+name+"`", false, max(t.samples/300, 1), func(n int) func() error {
		argv := append([]string{t.lab.Binary}, strings.Fields(name)...)
		if more != nil {
			argv = append(argv, more(n)...)
		}
		return func() error {
			_, err := t.lab.Command(t.ctx, t.db, t.service, argv...)
			return err
		}
	})
}

// commands leaves out dev and demo, which do not use this database.
func (t *tour) commands() {
	for _, name := range []string{"version", "health", "migrate", "outbox status", "outbox dead", "staff list", "catalogue export"} {
		t.command(name, nil)
	}
	member := func(n int) string { return fmt.Sprint(tourPrefix, "member", n) }
	t.command("staff add", func(n int) []string { return []string{member(n), "--role=viewer"} })
	t.command("staff remove", func(n int) []string { return []string{member(n)} })
	letter := t.deadLetters()
	for _, name := range []string{"outbox redrive", "outbox skip"} {
		t.command(name, func(int) []string { return []string{letter(), "--reason=benchmark"} })
	}
	var started []*lab.Service
	t.measure("`purchased serve`, until it answers", false, 1, func(int) func() error {
		return func() error {
			service, err := t.lab.Start(t.ctx, t.db, t.lab.Binary, "serve", "--roles=api")
			if err == nil {
				started = append(started, service)
			}
			return err
		}
	})
	for _, service := range started {
		service.Stop()
	}

	sheet := filepath.Join(t.lab.Dir, "catalogue.csv")
	t.fail(os.WriteFile(sheet, []byte(dealsFile()), 0o600))
	t.command("catalogue apply", func(int) []string { return []string{sheet} })

	file := filepath.Join(t.lab.Dir, "recipients.csv")
	t.fail(os.WriteFile(file, []byte(lab.RecipientFile(firstUsers(campaignSize))), 0o600))
	t.command("campaign send", func(n int) []string {
		return []string{fmt.Sprint(tourPrefix, "sent", n), "--recipients", file, "--subject=A gift", "--body=For you.", "--currency=coin0=5", "--yes", "--allow-new-users"}
	})
	busy := t.busyCampaign(tourPrefix + "commanded")
	for _, name := range []string{"pause", "status", "failures", "resume", "retry", "cancel"} {
		t.command("campaign "+name, func(int) []string { return []string{busy} })
	}
}
