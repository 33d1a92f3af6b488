package wide

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/purchased/purchased/bench/internal/lab"
)

func (t *tour) consolePages() {
	letter, old := t.deadLetters(), t.anyPurchases()
	waiting := letter()
	defer t.skipAll()
	for _, page := range []string{"", "/sign-in", "/static/console.css", "/sales", "/dead", "/campaigns"} {
		t.read("GET /console"+page, "", fixed("/console"+page))
	}
	t.read("GET /console/purchase", "", func(n int) string { return "/console/purchase?id=" + old(n) })
	large := "/console/user?id=" + largeUser
	t.read("GET /console/user", "first page", fixed(large))
	early := t.texts(`SELECT entry_id FROM ledger WHERE user_id = $1 AND kind = 'purchase' ORDER BY seq OFFSET $2 LIMIT 1`, largeUser, t.history/100)(0)
	t.read("GET /console/user", "deep page", fixed(large+"&ledger="+early+"&mail="+early+"&inventory=item9"))
	t.read("GET /console/search", "with no match", fixed("/console/search?q=nobody+no-key"))
	t.request("GET /console/search", "for a purchase", true, t.samples, func(n int) lab.Call {
		return lab.Call{Path: "/console/search?q=" + old(n), Want: http.StatusSeeOther}
	})
	t.read("GET /console/dead/skip", "", fixed("/console/dead/skip?id="+waiting))
	t.write("POST /console/dead/redrive", http.StatusSeeOther, "reason=benchmark", func(int) string { return "/console/dead/redrive?id=" + letter() })
	busy := "?id=" + t.busyCampaign(tourPrefix+"steered")
	steer := func(action string) {
		t.write("POST /console/campaigns/"+action, http.StatusSeeOther, "", fixed("/console/campaigns/"+action+busy))
	}
	steer("pause")
	t.read("GET /console/campaigns/cancel", "", fixed("/console/campaigns/cancel"+busy))
	steer("resume")
	steer("cancel")
	t.write("POST /console/sign-in", http.StatusSeeOther, t.signIn().Body, fixed(t.signIn().Path))
	t.write("POST /console/sign-out", http.StatusSeeOther, "", fixed("/console/sign-out"))
}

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
