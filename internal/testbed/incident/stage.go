// Package incident stages real upgrade failures on a testbed cluster, each by the steps that led to it.
// Whatever shows a time is backdated by Age, so that an incident is as old as one that somebody has noticed.
package incident

import (
	"context"
	_ "embed"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unjam/unjam/internal/testbed"
	"github.com/unjam/unjam/internal/testbed/kapp"
	"github.com/unjam/unjam/internal/testbed/olm"
)

// Age is how long ago a staged incident began. It is longer than any check's default "after".
const Age = 3 * time.Hour

//go:embed crds.yaml
var vendorCRDs string

// Stage is a cluster with the CRDs and stand-in controllers that the incidents involve.
type Stage struct {
	// Kapp is the running stand-in for kapp-controller.
	Kapp *kapp.Controller

	cluster   *testbed.Cluster
	client    client.Client
	hostPorts atomic.Int32
}

// NewStage installs the CRDs and starts the stand-ins, which stop with the cluster.
func NewStage(ctx context.Context, cluster *testbed.Cluster) (*Stage, error) {
	if err := cluster.Apply(ctx, kapp.CRDs+"---\n"+vendorCRDs); err != nil {
		return nil, err
	}
	if err := cluster.ApplyModule(ctx, cluster.OLMModule(), olm.CRDFiles...); err != nil {
		return nil, err
	}

	s := &Stage{Kapp: &kapp.Controller{}, cluster: cluster, client: client.WithFieldOwner(cluster.Client, "kubectl-create")}
	cluster.Go(func(ctx context.Context) error { return s.Kapp.Run(ctx, cluster.Config) })
	cluster.Go(func(ctx context.Context) error { return olm.Run(ctx, cluster.Config, cluster.Client.Scheme()) })
	return s, nil
}

// create creates obj, and its namespace if need be.
func (s *Stage) create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	if name := obj.GetNamespace(); name != "" {
		if err := s.createNamespace(ctx, name); err != nil {
			return err
		}
	}
	return s.client.Create(ctx, obj, opts...)
}

func (s *Stage) createNamespace(ctx context.Context, name string) error {
	return client.IgnoreAlreadyExists(s.client.Create(ctx, &corev1.Namespace{ObjectMeta: named("", name)}))
}

// change reads obj, lets edit alter it, and patches the difference in the name of a field manager.
func (s *Stage) change(ctx context.Context, obj client.Object, manager string, edit func()) error {
	if err := s.refresh(ctx, obj); err != nil {
		return err
	}
	patch := client.MergeFrom(obj.DeepCopyObject().(client.Object))
	edit()
	return s.client.Patch(ctx, obj, patch, client.FieldOwner(manager))
}

// await reads obj until done holds.
func (s *Stage) await(ctx context.Context, obj client.Object, what string, done func() bool) error {
	return testbed.WaitFor(ctx, obj.GetName()+" "+what, func(ctx context.Context) (bool, error) {
		err := s.refresh(ctx, obj)
		return err == nil && done(), err
	})
}

func (s *Stage) refresh(ctx context.Context, obj client.Object) error {
	return s.client.Get(ctx, client.ObjectKeyFromObject(obj), obj)
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func longAgo() metav1.Time {
	return metav1.NewTime(time.Now().Add(-Age))
}
