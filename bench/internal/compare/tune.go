package compare

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/purchased/purchased/bench/internal/report"
)

const (
	tuningFile = "tuning.json"
	// A smaller gain in one short run is noise.
	leastGain = 1.03
)

// A tuning holds the peers' flags, by "system/traffic" and then by name.
type tuning map[string]map[string]string

func readTuning(dir string) (tuning, error) {
	tuned := tuning{}
	text, err := os.ReadFile(filepath.Join(dir, tuningFile))
	if errors.Is(err, fs.ErrNotExist) {
		return tuned, nil
	}
	return tuned, errors.Join(err, json.Unmarshal(text, &tuned))
}

func tuningKey(s system, traffic string) string { return string(s) + "/" + traffic }

// tunedLike names the traffic whose flags stand in, until some traffic has been tuned itself.
var tunedLike = map[string]string{"two-flash": "flash", "wallet": "flash", "flash-flush": "flash", "spread-flush": "spread", "bundle": "spread"}

func (t tuning) values(s system, traffic string) map[string]string {
	if values, tuned := t[tuningKey(s, traffic)]; tuned {
		return values
	}
	return t[tuningKey(s, tunedLike[traffic])]
}

func (t tuning) flags(s system, traffic string) (flags []string) {
	values := t.values(s, traffic)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		flags = append(flags, "--"+name+"="+values[name])
	}
	return flags
}

// A knob is a flag of the peers, with the values to try beside its default.
type knob struct {
	name   string
	values []string
}

var (
	poolKnobs = []knob{{"pool", []string{"2", "4", "16", "32", "64"}}, {"worker-pool", []string{"2", "4", "16"}}}

	riverKnobs = slices.Concat([]knob{{"worker-commit", []string{"off"}}}, poolKnobs, []knob{
		{"workers", []string{"50", "1000"}}, {"fetch-cooldown", []string{"5ms", "100ms"}},
		{"poll-interval", []string{"20ms"}}, {"plans", []string{"auto"}},
	})

	knobsOf = map[system][]knob{
		river:             riverKnobs,
		riverSerializable: slices.Concat(riverKnobs, []knob{{"backoff", []string{"500us", "10ms"}}}),
		watermill: slices.Concat(poolKnobs, []knob{
			{"forwarders", []string{"4", "24"}}, {"consumers", []string{"2", "16"}}, {"poll-interval", []string{"20ms"}},
		}),
	}
)

// TuneCommand sweeps the peers' knobs.
type TuneCommand struct {
	Setup
	Workloads []string `short:"w" default:"spread,flash" enum:"spread,flash,spread-flush,flash-flush,bundle,wallet,single,two-flash" help:"Any of ${enum}."`
	Systems   []string `short:"s" default:"river" enum:"river,river-serializable,watermill" help:"Any of ${enum}."`
	Only      []string `placeholder:"KNOB" help:"Sweep only these knobs."`
	Seconds   float64  `default:"2" help:"Length of a run."`
}

// Run turns one knob at a time from the stored settings, and keeps what helps.
func (c *TuneCommand) Run(ctx context.Context) error {
	return (&Command{Setup: c.Setup, Seconds: c.Seconds, Pairs: 1}).with(ctx, func(b *bench) error {
		for _, name := range c.Systems {
			knobs := slices.DeleteFunc(slices.Clone(knobsOf[system(name)]), func(k knob) bool {
				return len(c.Only) > 0 && !slices.Contains(c.Only, k.name)
			})
			for _, workload := range c.Workloads {
				t := b.traffic(workload)
				t.duration = b.duration()
				if err := b.tune(ctx, system(name), t, knobs); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (b *bench) tune(ctx context.Context, s system, t traffic, knobs []knob) error {
	key := tuningKey(s, t.name)
	try := func(values map[string]string) (float64, error) {
		b.tuned[key] = values
		played, err := b.trial(ctx, s, t)
		fmt.Printf("%v  %s %v\n", played, key, b.peerFlags(s, t))
		if t.name == "single" {
			return 1 / played.P50, err
		}
		return played.Rate, err
	}
	best := map[string]string{}
	maps.Copy(best, b.tuned.values(s, t.name))
	bestScore, err := try(best)
	if err != nil {
		return err
	}
	for _, k := range knobs {
		for _, value := range k.values {
			if best[k.name] == value {
				continue
			}
			candidate := maps.Clone(best)
			candidate[k.name] = value
			score, err := try(candidate)
			if err != nil {
				return err
			}
			if score > bestScore*leastGain {
				best, bestScore = candidate, score
			}
		}
	}
	b.tuned[key] = best
	fmt.Printf("Best for %s: %v\n\n", key, b.tuned.flags(s, t.name))
	return report.WriteJSON(filepath.Join(b.Results, tuningFile), b.tuned)
}
