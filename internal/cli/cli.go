// Package cli is the command line of purchased.
package cli

import (
	"context"
	"fmt"
	"io"
	"runtime"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/purchased/purchased/internal/service"
)

// Exit codes. A finding of the audit is a failure too.
const (
	exitFailure = 1
	exitUsage   = 2
)

// Env is what a command gets from its process.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Build          service.Build
}

type commands struct {
	Serve     serveCommand     `cmd:"" help:"Apply migrations, then run the API, the dispatcher and the consumers."`
	Dev       devCommand       `cmd:"" help:"Run everything locally, with private servers and sample data."`
	Migrate   migrateCommand   `cmd:"" help:"Apply migrations and exit."`
	Health    healthCommand    `cmd:"" help:"Ask a running service whether it is ready."`
	Status    statusCommand    `cmd:"" help:"Say what is wrong with a running shop. Exits with 1 on any problem."`
	Audit     auditCommand     `cmd:"" help:"Reconcile money, goods and effects. Exits with 1 on any finding."`
	Outbox    outboxCommand    `cmd:"" help:"See the outbox, and deal with dead letters."`
	Catalogue catalogueCommand `cmd:"" help:"Export the catalogue as a spreadsheet, or apply one."`
	Campaign  campaignCommand  `cmd:"" help:"Send reward mail to a list of players."`
	Staff     staffCommand     `cmd:"" help:"Give each member of staff a name, a role and a token."`
	Demo      demoCommand      `cmd:"" help:"Show what goes wrong without side-effect isolation."`
	Version   versionCommand   `cmd:"" help:"Print the version."`
}

func newParser(into *commands, env *Env) *kong.Kong {
	return kong.Must(into, kong.Name("purchased"),
		kong.Description("A purchase service whose mail and counters happen once, after commit."),
		kong.Writers(env.Stdout, env.Stderr), kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
}

// Run runs one command and returns the exit code.
func Run(ctx context.Context, args []string, env *Env) int {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	parser := newParser(&commands{}, env)
	chosen, err := parser.Parse(args)
	if err != nil {
		parser.Errorf("%v (see --help)", err)
		return exitUsage
	}
	chosen.BindTo(ctx, (*context.Context)(nil))
	if err := chosen.Run(env); err != nil {
		parser.Errorf("%v", err)
		return exitFailure
	}
	return 0
}

// reporting is embedded by commands that report.
type reporting struct {
	JSON bool `help:"Print JSON."`
}

// report prints value as JSON if that was asked for, and otherwise calls forPeople.
func (r reporting) report(env *Env, value any, forPeople func(io.Writer)) error {
	if !r.JSON {
		forPeople(env.Stdout)
		return nil
	}
	return json.MarshalEncode(jsontext.NewEncoder(env.Stdout, jsontext.WithIndent("  ")), value, json.Deterministic(true))
}

type versionCommand struct{ reporting }

func (c *versionCommand) Run(env *Env) error {
	return c.report(env, map[string]string{"version": env.Build.Version, "go": runtime.Version()}, func(out io.Writer) {
		fmt.Fprintf(out, "purchased %s (%s)\n", env.Build.Version, runtime.Version())
	})
}
