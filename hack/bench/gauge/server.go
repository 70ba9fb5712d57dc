package gauge

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/client-go/discovery"

	"github.com/unjam/unjam/internal/testbed"
)

// ServerVersion returns the API server's, without a leading v.
func ServerVersion(cluster *testbed.Cluster) (string, error) {
	version, err := discovery.NewDiscoveryClientForConfigOrDie(cluster.Config).ServerVersion()
	if err != nil {
		return "", err
	}
	return strings.TrimPrefix(version.GitVersion, "v"), nil
}

// ServerCPUSeconds returns what the API server has used since it started.
func ServerCPUSeconds(ctx context.Context, cluster *testbed.Cluster) (seconds float64, err error) {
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

// AwaitCalm returns once the API server has used less than a quarter of a core for an interval. Nothing else tells that
// it has filled its caches and built the OpenAPI documents of new CRDs.
func AwaitCalm(ctx context.Context, cluster *testbed.Cluster, interval time.Duration) error {
	for before := -interval.Seconds(); ; {
		now, err := ServerCPUSeconds(ctx, cluster)
		if err != nil || now-before < interval.Seconds()/4 {
			return err
		}
		if before = now; Sleep(ctx, interval) != nil {
			return ctx.Err()
		}
	}
}

// Sleep ends early if ctx does.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
