package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"time"

	"github.com/unjam/unjam/internal/testbed"
)

const (
	smallParts = 3
	largeParts = 300
)

// race is one workload, and who migrates it.
type race struct {
	name string
	workload
	distant bool
	peers   []string
}

// result is one migrator's run.
type result struct {
	timing
	bytes            int
	bystander        time.Duration
	oldManagedFields int
}

// migration times unjam beside other migrators, and then alone on many objects.
func migration(ctx context.Context, args []string) (err error) {
	flags := flag.NewFlagSet("migration", flag.ExitOnError)
	small := flags.Int("small", 2000, "the number of small objects")
	large := flags.Int("large", 200, "the number of large objects")
	far := flags.Int("distant", 500, "the number of small objects on a distant server")
	many := flags.Int("many", 100_000, "the number of objects that unjam migrates alone, after a tenth as many")
	roundTrip := flags.Duration("round-trip", 20*time.Millisecond, "what distance adds to each round trip")
	rounds := flags.Int("rounds", 1, "runs for each row, of which the one with the median time is shown")
	only := flags.String("run", "", "a regular expression that selects cases by name")
	if err := flags.Parse(args); err != nil {
		return err
	}
	selected, err := regexp.Compile(*only)
	if err != nil {
		return err
	}

	cluster, err := testbed.Start(ctx, testbed.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	config, err := distant(ctx, cluster.Config, *roundTrip)
	if err != nil {
		return err
	}
	kubeconfigs := map[bool]string{false: cluster.Kubeconfig}
	if kubeconfigs[true], err = cluster.WriteKubeconfig(config); err != nil {
		return err
	}

	fmt.Println("| Case | Objects | Migrator | Objects/s | Against the fastest peer | Peak memory | Bystander's p99 | Old managedFields left |")
	fmt.Println("|---|---|---|--:|--:|--:|--:|--:|")
	for _, r := range []race{
		{"small", workload{*small, smallParts, false}, false, peers},
		{"small, old managedFields", workload{*small, smallParts, true}, false, peers},
		{"large", workload{*large, largeParts, false}, false, peers},
		{"large, old managedFields", workload{*large, largeParts, true}, false, peers},
		{"distant", workload{*far, smallParts, false}, true, peers},
		{"distant, old managedFields", workload{*far, smallParts, true}, true, peers},
		{"many", workload{*many / 10, smallParts, false}, false, nil},
		{"many", workload{*many, smallParts, false}, false, nil},
	} {
		if selected.MatchString(r.name) {
			if err := r.run(ctx, cluster, kubeconfigs[r.distant], max(*rounds, 1)); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
		}
	}
	return nil
}

// run has the migrators take turns, so that a slow spell of the machine does not fall on one alone.
func (r race) run(ctx context.Context, cluster *testbed.Cluster, kubeconfig string, rounds int) error {
	names := append(slices.Clone(r.peers), unjam)
	results := map[string][]result{}
	for range rounds {
		for _, name := range names {
			measured, err := measureMigrator(ctx, cluster, kubeconfig, name, r.workload)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			results[name] = append(results[name], measured)
		}
	}
	var bestPeer float64
	for _, name := range names {
		slices.SortFunc(results[name], func(a, b result) int { return cmp.Compare(a.Elapsed, b.Elapsed) })
		median := results[name][rounds/2]
		rate, ratio := float64(r.objects)/median.Elapsed.Seconds(), ""
		if name != unjam {
			bestPeer = max(bestPeer, rate)
		} else if bestPeer > 0 {
			ratio = fmt.Sprintf("%.1fx", rate/bestPeer)
		}
		fmt.Printf("| %s | %d × %.1f kB | %s | %.0f | %s | %.1f MiB | %d ms | %d |\n", r.name, r.objects, float64(median.bytes)/1000,
			name, rate, ratio, float64(median.PeakKiB)/1024, median.bystander.Milliseconds(), median.oldManagedFields)
	}
	return nil
}

func measureMigrator(ctx context.Context, cluster *testbed.Cluster, kubeconfig, name string, load workload) (result, error) {
	self, err := os.Executable()
	if err != nil {
		return result{}, err
	}
	staged, err := stageWidgets(ctx, cluster, load)
	if err != nil {
		return result{}, err
	}
	measured := result{bytes: staged.bytes}
	measured.bystander, err = standBy(ctx, cluster.Client, func() error {
		child := exec.CommandContext(ctx, self, "migrate", "-kubeconfig", kubeconfig, "-migrator", name, "-group", staged.group)
		child.Stderr = os.Stderr
		report, err := child.Output()
		if err != nil {
			return err
		}
		return json.Unmarshal(report, &measured.timing)
	})
	if err != nil {
		return result{}, err
	}
	if measured.oldManagedFields, err = staged.verify(ctx); err != nil {
		return result{}, err
	}
	return measured, errors.Join(staged.verifyPruned(ctx), staged.remove(ctx))
}
