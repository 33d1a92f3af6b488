package wide

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/purchased/purchased/bench/internal/lab"
	"github.com/purchased/purchased/bench/internal/report"
)

const auditJob, ledgerJob, salesJob = "purchased audit", "GET /ledger.csv", "GET /sales.csv"

var scanJobs = []string{auditJob, ledgerJob, salesJob}

// A scan is the runs of a job that reads a whole table.
type scan struct {
	Seconds report.Sample
	PeakMB  float64
}

// measureScans runs each job at the middle size both before and after the largest.
func (s *study) measureScans(tours []*tour) (failures error) {
	for _, t := range tours {
		if _, err := t.settle(t.ctx); err != nil {
			return err
		}
	}
	for _, job := range scanJobs {
		for _, i := range []int{0, middle, largest, middle} {
			done, err := tours[i].scan(job)
			if failures = errors.Join(failures, err); err == nil {
				fmt.Printf("%s: %v, %s\n", job, done.Took.Round(time.Millisecond), report.Megabytes(done.PeakMB))
				runs := s.sizes[i].Scans[job]
				s.sizes[i].Scans[job] = scan{append(runs.Seconds, done.Took.Seconds()), max(runs.PeakMB, done.PeakMB)}
			}
		}
	}
	return failures
}

func (t *tour) scan(job string) (lab.Finished, error) {
	if job == auditJob {
		return t.lab.Command(t.ctx, t.db, t.service, t.lab.Binary, "audit")
	}
	t.visited[job] = true
	var written lines
	done, err := t.service.Watch(func() error {
		_, err := t.service.Call(t.ctx, lab.Call{Method: http.MethodGet, Path: strings.TrimPrefix(job, "GET "), Into: &written})
		return err
	})
	if err == nil && job == ledgerJob {
		err = t.db.Expect(t.ctx, map[string]int{`SELECT count(*) FROM ledger`: int(written) - 1})
	}
	return done, err
}

// lines counts the lines written to it.
type lines int

func (l *lines) Write(text []byte) (int, error) {
	*l += lines(bytes.Count(text, []byte("\n")))
	return len(text), nil
}
