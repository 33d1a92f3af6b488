package compare

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/purchased/purchased/bench/internal/lab"
	"github.com/purchased/purchased/bench/internal/report"
)

const catalogueItems = 50_000

// catalogueFile differs in every row from one edition to the next, stock included.
func catalogueFile(edition int) string {
	var file strings.Builder
	file.WriteString("item_id,name,price,stock,contents,metadata\n")
	for n := range catalogueItems {
		fmt.Fprintf(&file, `new%d,New item %[1]d,%d,%[2]d,"{""items"":{""item0"":%[2]d}}","{""icon"":""%[1]d.png""}"`+"\n", n, edition+1)
	}
	return file.String()
}

func (b *bench) catalogue(ctx context.Context, result *report.Result) error {
	result.Title = report.Text("Applying %d items while users buy", catalogueItems)
	t := traffic{shape: b.buySpread, rate: steadyRate}
	var played trial
	var seconds report.Sample
	err := b.onStage(ctx, ours, t, func(st *stage) error {
		st.plan.Duration, st.plan.Stop = 0, new(atomic.Bool)
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() (err error) {
			played, err = b.perform(ctx, st, ours, t)
			return err
		})
		group.Go(func() (err error) {
			defer st.plan.Stop.Store(true)
			for edition := 0; edition < b.rounds() && err == nil; edition++ {
				call, started := lab.Call{Method: http.MethodPost, Path: "/catalogue", Body: catalogueFile(edition)}, time.Now()
				_, err = st.services[0].Call(ctx, call)
				seconds = append(seconds, time.Since(started).Seconds())
			}
			return err
		})
		return group.Wait()
	})
	if err != nil {
		return err
	}
	failed := played.Shed + played.Failed
	result.Judge("time, and purchases that failed", "under 5 s, and none",
		seconds.Show("%.1f", " s")+report.Text(", and %d", failed), seconds.Median() < 5 && failed == 0)
	result.Runs = played
	result.Method = report.Text("The first file adds the items, and each of %d more changes every item's price, stock and contents. "+
		"Purchases meanwhile: %d a second, the slowest %.0f ms. Peak memory: %.0f MB.", b.rounds()-1, steadyRate, played.Slowest, played.PeakMB)
	return nil
}
