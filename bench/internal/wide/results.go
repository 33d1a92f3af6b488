package wide

import (
	"cmp"
	"maps"
	"slices"

	"github.com/purchased/purchased/bench/internal/report"
)

const (
	readLimitMillis = 10
	growthLimit     = 1.5
	middle, largest = 1, 2 // indexes of study.sizes
)

func (s *study) results() []report.Result {
	results := []report.Result{s.readsResult(), s.backlogResult(), s.soakResult(), s.scansResult(), s.storageResult()}
	for i := range results {
		results[i].Suite, results[i].Position, results[i].Machine = report.Wide, i, s.machine
	}
	return results
}

func sizeHeader(sizes []*size, corner string) []string {
	header := []string{corner}
	for _, at := range sizes {
		header = append(header, report.Text("%d purchases", at.Purchases))
	}
	return header
}

// bySize makes a table with a row for each name and a column for each size.
func bySize[T any](sizes []*size, corner string, list func(*size) []T, cell func(T) (name, text string)) report.Table {
	table := report.Table{Header: sizeHeader(sizes, corner)}
	for column, at := range sizes {
		for _, element := range list(at) {
			name, text := cell(element)
			row := slices.IndexFunc(table.Rows, func(row []string) bool { return row[0] == name })
			if row < 0 {
				row, table.Rows = len(table.Rows), append(table.Rows, append([]string{name}, slices.Repeat([]string{"not measured"}, len(sizes))...))
			}
			table.Rows[row][column+1] = text
		}
	}
	return table
}

func (t timing) cell() (name, text string) { return t.Name, report.Text("%.2f / %.2f", t.P50, t.P99) }

// A score is one read's figure.
type score struct {
	name  string
	value float64
}

// judgeWorst reports the worst of some reads, and how many are over the limit.
func judgeWorst(result *report.Result, what, target, verb string, limit float64, scores []score) {
	if len(scores) == 0 {
		return
	}
	worst := slices.MaxFunc(scores, func(a, b score) int { return cmp.Compare(a.value, b.value) })
	over := len(slices.DeleteFunc(slices.Clone(scores), func(s score) bool { return s.value < limit }))
	result.Judge(what, target, report.Text("%d of %d over; worst "+verb+", %s", over, len(scores), worst.value, worst.name), over == 0)
}

func judgeReads(result *report.Result, what string, timings []timing) {
	var scores []score
	for _, t := range timings {
		if t.IsRead {
			scores = append(scores, score{t.Name, t.P99})
		}
	}
	judgeWorst(result, what, "under 10 ms", "%.1f ms", readLimitMillis, scores)
}

func (s *study) readsResult() report.Result {
	result := report.Result{Name: "interfaces", Title: "Routes, console pages and commands"}
	result.Method = report.Text("One client, on idle services: %d requests to each read, fewer if they take over %v in all. The sizes take turns"+
		" request by request. The catalogue has %d items"+
		" in %d currencies. One id in %d has %d bytes. Of %d users, a hundredth makes a tenth of the purchases. Pages are those of one more user,"+
		" with %d purchases and mails. The almost empty database has none of this bulk. Floods use %d connections.",
		s.Samples, patience, s.Items, currencies, longEvery, longestID, s.Users, s.History, s.Connections)
	for _, at := range slices.Backward(s.sizes) {
		judgeReads(&result, report.Text("p99 of reads at %d purchases", at.Purchases), at.Timings)
	}
	if len(s.sizes) > largest {
		var medians, tails []score
		for _, late := range s.sizes[largest].Timings {
			for _, early := range s.sizes[middle].Timings {
				if late.IsRead && early.Name == late.Name {
					medians, tails = append(medians, score{late.Name, late.P50 / early.P50}), append(tails, score{late.Name, late.P99 / early.P99})
				}
			}
		}
		judgeWorst(&result, "median of reads, largest over middle size", "within 1.5×", "%.2f×", growthLimit, medians)
		judgeWorst(&result, "p99 of reads, largest over middle size", "within 1.5×", "%.2f×", growthLimit, tails)
	}
	result.Tables = []report.Table{
		bySize(s.sizes, "median / p99, ms", func(at *size) []timing { return at.Timings }, timing.cell),
		bySize(s.sizes, "flood", func(at *size) []flood { return at.Floods }, func(f flood) (string, string) {
			return f.Name, report.Text("%.0f /s, p99 %.1f ms", f.Rate, f.P99)
		}),
	}
	return result
}

func (s *study) backlogResult() report.Result {
	result := report.Result{Name: "backlog", Title: report.Text("%d events waiting", s.Waiting), Method: "The dispatcher is stopped. One client asks without pause."}
	for _, t := range s.backlog {
		measured := report.Text("median %.1f ms, p99 %.1f ms", t.P50, t.P99)
		result.Judge(t.Name, "p99 under 10 ms", measured, t.P99 < readLimitMillis)
	}
	return result
}

func (s *study) soakResult() report.Result {
	result := report.Result{Name: "soak", Title: "Growth and soak", Runs: s.throughput}
	result.Method = report.Text("The database grows through the API, on %d connections. It then has %d turns of %v on %d, each followed by %v on a database"+
		" that began with only the catalogue, the wallets and the large user's history. The large one's processes are suspended meanwhile."+
		" Throughput counts until mail and counter are applied.",
		s.SoakConnections, throughputRounds, s.Sustain/throughputRounds, s.Connections, s.RunLength)
	if len(s.soak) == 0 {
		return result
	}
	end := s.soak[len(s.soak)-1]
	if after, before := s.throughput[soaked], s.throughput[fresh]; len(after) > 0 {
		share := report.Each(after.Over(before), func(ratio float64) float64 { return 100 * ratio })
		result.Judge(report.Text("throughput from %d purchases on, after %.1f minutes of load", end.Purchases, end.Seconds/60), "at least 85% of fresh",
			report.Text("%s: %.0f /s against %.0f /s", share.Show("%.0f", "%"), after.Median(), before.Median()), share.Median() >= 85)
	}
	if quarter := len(s.soak) / 4; quarter > 0 {
		memory := report.Each(s.soak, func(step soakStep) float64 { return step.MemoryMB })
		early, late := memory[quarter:2*quarter].Median(), memory[len(memory)-quarter:].Median()
		result.Judge("resident memory, last quarter and second", "flat: within 1.25×",
			report.Megabytes(late)+" and "+report.Megabytes(early), early > 0 && late <= 1.25*early)
	}
	behind := slices.Max(report.Each(s.soak, func(step soakStep) float64 { return float64(step.Behind) }))
	usual := report.Each(s.soak, func(step soakStep) float64 { return step.Rate }).Median()
	result.Judge("most purchases waiting for their effects", "bounded: under 10 s of load",
		report.Text("%.0f, or %.1f s of load", behind, behind/usual), behind < 10*usual)
	result.Note("503 answers", report.Text("%d", end.Refused))

	const rows = 15
	table := report.Table{Header: []string{"minute", "purchases", "accepted /s", "p99 ms", "waiting for effects", "outbox rows", "outbox MB", "service MB"}}
	for steps := range slices.Chunk(s.soak, (len(s.soak)+rows-1)/rows) {
		step := steps[len(steps)-1]
		table.Rows = append(table.Rows, []string{
			report.Text("%.1f", step.Seconds/60), report.Text("%d", step.Purchases), report.Text("%.0f", step.Rate), report.Text("%.0f", step.P99),
			report.Text("%d", step.Behind), report.Text("%d", step.OutboxRows), report.Text("%.0f", step.OutboxMB), report.Text("%.0f", step.MemoryMB),
		})
	}
	result.Tables = []report.Table{table}
	return result
}

func (s *study) scansResult() report.Result {
	result := report.Result{Name: "scans", Title: "Audit and export", Method: "One run at the largest size, between two at the middle size." +
		" Memory is the command's for the audit, and the service's for an export."}
	if len(s.sizes) <= largest {
		return result
	}
	table := report.Table{Header: sizeHeader(s.sizes, "time, peak memory")}
	data := float64(s.sizes[largest].Purchases) / float64(s.sizes[middle].Purchases)
	for _, job := range scanJobs {
		if slices.ContainsFunc(s.sizes, func(at *size) bool { return len(at.Scans[job].Seconds) == 0 }) {
			continue
		}
		row := []string{"`" + job + "`"}
		for _, at := range s.sizes {
			row = append(row, report.Text("%.2f s, %s", at.Scans[job].Seconds.Median(), report.Megabytes(at.Scans[job].PeakMB)))
		}
		table.Rows = append(table.Rows, row)
		early, late := s.sizes[middle].Scans[job], s.sizes[largest].Scans[job]
		if took := late.Seconds.Median(); job == auditJob {
			result.Judge(report.Text("the audit at %d purchases", s.sizes[largest].Purchases), "under 60 s", report.Text("%.0f s", took), took < 60)
		}
		slower := late.Seconds.Median() / early.Seconds.Median()
		result.Judge(row[0], "linear: time for each purchase within 1.5×; under 200 MB",
			report.Text("%.1f× the time for %.1f× the purchases; %s", slower, data, report.Megabytes(late.PeakMB)),
			slower <= growthLimit*data && late.PeakMB > 0 && late.PeakMB < 200)
	}
	result.Tables = []report.Table{table}
	return result
}

func (s *study) storageResult() report.Result {
	result := report.Result{Name: "storage", Title: "Storage", Method: "Growth of tables and their indexes from the middle size to the largest," +
		" for each purchase. The outbox's tables are included, though they are emptied in time: here after a minute, and by default after ten." +
		" A purchase that comes alone has a row of `feed` to itself, and is otherwise stored the same."}
	if len(s.sizes) <= largest {
		return result
	}
	early, late := s.sizes[middle], s.sizes[largest]
	table := report.Table{Header: []string{"table", "bytes a purchase"}}
	var total float64
	for _, name := range slices.Sorted(maps.Keys(late.Bytes)) {
		each := float64(late.Bytes[name]-early.Bytes[name]) / float64(late.Purchases-early.Purchases)
		if total += each; each >= 1 {
			table.Rows = append(table.Rows, []string{"`" + name + "`", report.Text("%.0f", each)})
		}
	}
	result.Tables = []report.Table{table}
	result.Judge("bytes stored for each purchase", "at most 750", report.Text("%.0f", total), total <= 750)
	alone := total + float64(late.Bytes["feed"])/float64(late.Commits) - float64(late.Bytes["feed"]-early.Bytes["feed"])/float64(late.Purchases-early.Purchases)
	result.Note("the same, with a commit for each", report.Text("%.0f", alone))
	return result
}
