// Command bench measures purchased against real servers. Run it from the root
// of the repository, through `make bench`, `make bench-wide` or `make bench-tune`.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/purchased/purchased/bench/internal/compare"
	"github.com/purchased/purchased/bench/internal/lab"
	"github.com/purchased/purchased/bench/internal/report"
	"github.com/purchased/purchased/bench/internal/wide"
)

type commands struct {
	Compare compare.Command     `cmd:"" help:"Measure purchased against its peers and its targets."`
	Tune    compare.TuneCommand `cmd:"" help:"Sweep the peers' settings, and store the best."`
	Wide    wide.Command        `cmd:"" help:"Measure every route, command and console page as the database grows."`
	Servers lab.ServersCommand  `cmd:"" help:"Keep servers running for other runs to --attach to."`
	Report  report.Command      `cmd:"" help:"Rewrite the tables and the chart from the stored results."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	chosen := kong.Parse(&commands{}, kong.BindTo(ctx, (*context.Context)(nil)), kong.Vars{"workloads": compare.WorkloadNames()})
	chosen.FatalIfErrorf(chosen.Run())
}
