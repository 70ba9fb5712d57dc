package scale

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/client-go/discovery"

	"github.com/unjam/unjam/internal/testbed"
)

// usage is what a process has used since it started.
type usage struct {
	cpuSeconds float64
	// peakMiB is the high-water mark of resident memory, which includes the pages of the binary itself.
	peakMiB float64
	// anonymousMiB is what is resident now, without those pages.
	anonymousMiB float64
}

func usageOf(process *testbed.Process) (usage, error) {
	proc, err := procfs.NewProc(process.PID())
	if err != nil {
		return usage{}, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return usage{}, err
	}
	status, err := proc.NewStatus()
	return usage{stat.CPUTime(), float64(status.VmHWM) / (1 << 20), float64(status.RssAnon) / (1 << 20)}, err
}

func serverVersion(cluster *testbed.Cluster) (string, error) {
	version, err := discovery.NewDiscoveryClientForConfigOrDie(cluster.Config).ServerVersion()
	if err != nil {
		return "", err
	}
	return strings.TrimPrefix(version.GitVersion, "v"), nil
}

func serverCPUSeconds(ctx context.Context, cluster *testbed.Cluster) (seconds float64, err error) {
	metrics, err := discovery.NewDiscoveryClientForConfigOrDie(cluster.Config).RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(metrics), "\nprocess_cpu_seconds_total ")
	if _, err := fmt.Sscan(value, &seconds); err != nil {
		return 0, fmt.Errorf("reading the API server's CPU time: %w", err)
	}
	return seconds, nil
}

// awaitCalm returns once the API server uses less than a quarter of a core. Nothing else tells that it has filled its
// caches and built the OpenAPI documents of new CRDs.
func awaitCalm(ctx context.Context, cluster *testbed.Cluster) error {
	const interval = 2 * time.Second
	for before := -interval.Seconds(); ; {
		now, err := serverCPUSeconds(ctx, cluster)
		if err != nil || now-before < interval.Seconds()/4 {
			return err
		}
		if before = now; sleep(ctx, interval) != nil {
			return ctx.Err()
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
