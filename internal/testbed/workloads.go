package testbed

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unjam/unjam/internal/testbed/kubelet"
)

// The nodes of a cluster with Options.Workloads. Each is labelled with its name as its hostname.
const (
	NodeA = "node-a"
	NodeB = "node-b"
)

// The node lifecycle controller is left out, so nodes stay Ready without heartbeats.
var controllers = []string{
	"clusterrole-aggregation", "daemonset", "deployment", "disruption", "garbagecollector", "namespace", "statefulset",
	"persistentvolume-binder", "pv-protection", "pvc-protection", "replicaset", "resourcequota", "serviceaccount",
}

func (c *Cluster) startWorkloads(ctx context.Context) error {
	common := []string{"--kubeconfig", c.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500"}
	if _, err := c.startProcess(c.binaries.Path("kube-scheduler"), common...); err != nil {
		return err
	}
	manager, err := c.startProcess(c.binaries.Path("kube-controller-manager"),
		append(common,
			"--controllers", strings.Join(controllers, ","),
			"--flex-volume-plugin-dir", filepath.Join(c.Dir, "flexvolume"),
			// A claim that the binder fails to bind at first waits for the next sync, by default 15 s away.
			"--pvclaimbinder-sync-period=500ms",
		)...)
	if err != nil {
		return err
	}

	for _, node := range []string{NodeA, NodeB} {
		if err := kubelet.Register(ctx, c.Client, node); err != nil {
			return err
		}
	}
	c.Go(func(ctx context.Context) error { return kubelet.Run(ctx, c.Config) })

	// The default ServiceAccount is the first sign of a working controller manager.
	if err := WaitFor(ctx, "kube-controller-manager", func(ctx context.Context) (bool, error) {
		return true, c.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "default"}, &corev1.ServiceAccount{})
	}); err != nil {
		return fmt.Errorf("%w\n%s", err, manager.Logs())
	}
	return nil
}
