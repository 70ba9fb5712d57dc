package scale

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/unjam/unjam/internal/check/catalog"
	"github.com/unjam/unjam/internal/cluster"
)

const scanRounds = 3

// scan has "unjam scan" and "kubectl get -o json" take turns on the same kinds, before the operator starts.
func (r *run) scan(ctx context.Context) error {
	binary, err := r.cluster.Unjam(ctx)
	if err != nil {
		return err
	}
	kinds, err := r.scannedKinds(ctx)
	if err != nil {
		return err
	}
	commands := []struct {
		title string
		words []string
	}{
		{"`unjam scan`", []string{binary, "scan"}},
		{"`kubectl get -o json` of the same kinds", []string{r.cluster.KubectlPath(), "get", "-A", "-o", "json", "--cache-dir", r.cluster.Dir, kinds}},
	}
	times, peaks := make([][]time.Duration, len(commands)), make([]uint64, len(commands))
	for range scanRounds {
		for i, command := range commands {
			elapsed, peak, err := timeCommand(ctx, append(command.words, "--kubeconfig", r.cluster.Kubeconfig))
			if err != nil {
				return fmt.Errorf("%s: %w", command.title, err)
			}
			times[i], peaks[i] = append(times[i], elapsed), max(peaks[i], peak)
		}
	}
	for i, command := range commands {
		slices.Sort(times[i])
		r.results.set(command.title+": median time, peak memory", "%.2f s, %d MiB", times[i][scanRounds/2].Seconds(), peaks[i]>>20)
	}
	return nil
}

// scannedKinds returns those that a scan lists and this cluster has, as kubectl takes them.
func (r *run) scannedKinds(ctx context.Context) (string, error) {
	client, err := cluster.New(r.cluster.Config)
	if err != nil {
		return "", err
	}
	names := sets.New[string]()
	for _, c := range catalog.Plain {
		for _, kind := range slices.Concat(c.Info().Targets, c.Info().Witnesses) {
			if resource, err := client.Resolve(ctx, kind, ""); err == nil {
				names.Insert(resource.GroupResource().String())
			} else if !cluster.IsNotInstalled(err) {
				return "", err
			}
		}
	}
	return strings.Join(sets.List(names), ","), nil
}

// timeCommand samples the peak memory, since the kernel's account of a child starts from that of its parent.
func timeCommand(ctx context.Context, words []string) (elapsed time.Duration, peak uint64, err error) {
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	var stderr strings.Builder
	command.Stderr = &stderr
	start := time.Now()
	if err := command.Start(); err != nil {
		return 0, 0, err
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	process, _ := procfs.NewProc(command.Process.Pid)
	for samples := time.Tick(10 * time.Millisecond); ; {
		select {
		case err := <-ended:
			if err != nil {
				err = errors.Join(err, errors.New(stderr.String()))
			}
			return time.Since(start), peak, err
		case <-samples:
			status, _ := process.NewStatus() // It may have just ended.
			peak = max(peak, status.VmHWM)
		}
	}
}
