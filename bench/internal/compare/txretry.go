package compare

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"

	"github.com/purchased/purchased/bench/internal/report"
)

var benchmarkLine = regexp.MustCompile(`BenchmarkTransfer/(\w+/\w+)\S*\s+\d+\s+([\d.]+) ns/op`)

// txretry reports that package's own Go benchmark.
func (b *bench) txretry(ctx context.Context, result *report.Result) error {
	result.Title = "`txretry.Run` against `pgx.BeginTxFunc`"
	length, micros := b.duration()/10, map[string]report.Sample{}
	for range b.rounds() {
		cmd := exec.CommandContext(ctx, "go", "test", "-run=^$", "-bench=^BenchmarkTransfer$", "-benchtime="+length.String(), "./txretry")
		cmd.Env = append(os.Environ(), "PURCHASED_TEST_DATABASE_URL="+b.lab.PostgresURL)
		output, err := cmd.CombinedOutput()
		if err != nil {
			return fmt.Errorf("%v: %w\n%s", cmd, err, output)
		}
		for _, line := range benchmarkLine.FindAllStringSubmatch(string(output), -1) {
			nanos, err := strconv.ParseFloat(line[2], 64)
			if err != nil {
				return err
			}
			micros[line[1]] = append(micros[line[1]], nanos/1000)
		}
	}
	for _, style := range []string{"plain", "queued"} {
		own, pgx := micros[style+"/txretry"], micros[style+"/pgx"]
		if len(own) != b.rounds() || len(pgx) != b.rounds() {
			return fmt.Errorf("BenchmarkTransfer did not report both %s variants", style)
		}
		result.Note("time over pgx's, "+style+" writes",
			own.Over(pgx).Show("%.2f", "×")+report.Text(": %.0f µs against %.0f µs", own.Median(), pgx.Median()))
	}
	result.Runs = micros
	result.Method = report.Text("`BenchmarkTransfer`: one read and two writes under SERIALIZABLE, with no conflict."+
		" Plain writes go one by one, and queued ones together. Runs: %d, of %v.", b.rounds(), length)
	return nil
}
