// Package growth times each check through each of unjam's interfaces at three sizes, to show what grows faster than its input.
package growth

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/unjam/unjam/internal/testbed"
)

// factor is how much larger the largest input is than the one before.
const factor = 10

// Main is the command "growth". It prints a row for each scenario and interface.
func Main(ctx context.Context, args []string) (err error) {
	flags := flag.NewFlagSet("growth", flag.ExitOnError)
	n := flags.Int("n", 30, "the number of jams at the middle size; 0 runs only the smallest")
	scenarioNames := flags.String("scenarios", "", "only these, with commas between: "+namesOf(scenarios))
	interfaceNames := flags.String("interfaces", "", "only these, with commas between: "+namesOf(interfaces))
	binary := flags.String("binary", "", "the unjam to time (default: one built from this source)")
	limit := flags.Duration("limit", 30*time.Second, "how long one run may take before it is cut short")
	if err := flags.Parse(args); err != nil {
		return err
	}
	chosen, scenarioErr := choose(scenarios, *scenarioNames)
	through, interfaceErr := choose(interfaces, *interfaceNames)
	if err := errors.Join(scenarioErr, interfaceErr, useBinary(*binary)); err != nil {
		return err
	}

	ctrl.SetLogger(logr.Discard())
	cluster, err := testbed.Start(ctx, testbed.Options{Audit: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	b, err := newBench(ctx, cluster, *limit)
	if err != nil {
		return err
	}
	fmt.Println(heading)
	var failures []error
	for _, s := range chosen {
		rows, err := b.grow(ctx, s, s.sizes(*n), slices.DeleteFunc(slices.Clone(through), func(i face) bool { return !i.suits(s) }))
		if err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
		for _, r := range rows {
			fmt.Println(r)
			failures = append(failures, r.failure())
		}
	}
	return errors.Join(failures...)
}

// grow returns an error only if it could not stage an input. A run that fails is in its row, so that the others go on.
func (b *bench) grow(ctx context.Context, s scenario, sizes []int, through []face) ([]row, error) {
	rows := make([]row, len(through))
	for _, size := range sizes {
		var in *input
		for i, f := range through {
			if in == nil || in.mode != f.mode {
				var err error
				if in, err = b.stage(ctx, s, size, f.mode); err != nil {
					return nil, fmt.Errorf("staging %d: %w", size, err)
				}
			}
			measured := b.measure(ctx, f, in)
			log.Printf("%s, %s, %d jams among %d objects: %s", s, f, in.jams, in.objects, measured)
			rows[i] = row{s, f, in.jams, in.objects, append(rows[i].results, measured)}
		}
	}
	return rows, ctx.Err()
}

// useBinary goes through the variable that testbed reads.
func useBinary(path string) error {
	if path == "" {
		return nil
	}
	path, err := filepath.Abs(path)
	if err == nil {
		_, err = os.Stat(path)
	}
	return errors.Join(err, os.Setenv("UNJAM_BINARY", path))
}

// choose keeps the order of all, whatever that of the names.
func choose[T fmt.Stringer](all []T, names string) ([]T, error) {
	if names == "" {
		return all, nil
	}
	wanted := strings.Split(names, ",")
	for _, name := range wanted {
		if !slices.ContainsFunc(all, func(one T) bool { return one.String() == name }) {
			return nil, fmt.Errorf("%q is none of %s", name, namesOf(all))
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !slices.Contains(wanted, one.String()) }), nil
}

func namesOf[T fmt.Stringer](all []T) string {
	var names []string
	for _, one := range all {
		names = append(names, one.String())
	}
	return strings.Join(names, ", ")
}
