package bundleunpack

import (
	"cmp"
	"context"
	"slices"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check/installer"
	"github.com/unjam/unjam/internal/cluster"
)

type subscription struct {
	cluster.Meta
	Spec struct {
		Source          string `json:"source"`
		SourceNamespace string `json:"sourceNamespace"`
	} `json:"spec"`
	Status struct {
		InstalledCSV string `json:"installedCSV"`
	} `json:"status"`

	// waits says that OLM reports a failed unpack on it. OLM does so on every Subscription of the namespace,
	// since it resolves them together, and names neither the bundle nor the Job.
	waits bool
}

func readSubscription(object cluster.Object) (*subscription, error) {
	s, err := cluster.Decode[subscription](object)
	if err != nil {
		return nil, err
	}
	state, err := installer.Read(object)
	if err != nil {
		return nil, err
	}
	s.waits = state.LocalCauses().Unpack
	return s, nil
}

func (s *subscription) catalog() cluster.Ref {
	return cluster.Ref{Kind: catalogSource, Namespace: cmp.Or(s.Spec.SourceNamespace, s.Namespace), Name: s.Spec.Source}
}

// failedJobs returns those of the Subscription's catalog. A bundle's ConfigMap names only the first catalog to have had
// it, and the bundle may be a dependency's, so where no sibling's catalog has a failed Job either, any beside it counts.
func (s *subscription) failedJobs(ctx context.Context, reader cluster.Reader, siblings []*subscription) ([]failedJob, error) {
	all, err := failedJobs(ctx, reader, s.catalog().Namespace)
	if !slices.ContainsFunc(all, func(f failedJob) bool { return f.awaitedBy(siblings) }) {
		return all, err
	}
	return slices.DeleteFunc(slices.Clone(all), func(f failedJob) bool { return !f.from(s.catalog()) }), err
}

// withoutStrays leaves out the Jobs that may be another Subscription's. One whose ConfigMap is gone, as in the middle of
// a repair, shows no catalog. It stays if the Subscription's own attempt names it, or no other catalog is waited for.
func (s *subscription) withoutStrays(ctx context.Context, reader cluster.Reader, failed []failedJob, attempts []v1alpha1.Attempt) ([]failedJob, error) {
	stray := func(f failedJob) bool {
		return f.configMap == nil && !slices.ContainsFunc(attempts, func(a v1alpha1.Attempt) bool { return slices.Contains(bundlesOf(a), f.bundle()) })
	}
	if !slices.ContainsFunc(failed, stray) {
		return failed, nil
	}
	waiting, err := waitingSubscriptions(ctx, reader, "")
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(waiting, func(other *subscription) bool {
		return other.catalog() != s.catalog() && other.catalog().Namespace == s.catalog().Namespace
	}) {
		return slices.DeleteFunc(slices.Clone(failed), stray), nil
	}
	return failed, nil
}

func (f failedJob) awaitedBy(waiting []*subscription) bool {
	return slices.ContainsFunc(waiting, func(s *subscription) bool { return f.from(s.catalog()) })
}

// waitingSubscriptions returns those that wait in a namespace, or in all if that is empty.
func waitingSubscriptions(ctx context.Context, reader cluster.Reader, namespace string) ([]*subscription, error) {
	return cluster.Once(ctx, cluster.Ref{Kind: installer.Subscription, Namespace: namespace}, func() ([]*subscription, error) {
		return readWaiting(ctx, reader, namespace)
	})
}

func readWaiting(ctx context.Context, reader cluster.Reader, namespace string) ([]*subscription, error) {
	var waiting []*subscription
	for object, err := range reader.List(ctx, cluster.Query{Kind: installer.Subscription, Namespace: namespace}) {
		if cluster.IsAbsent(err) {
			break
		}
		if err != nil {
			return nil, err
		}
		s, err := readSubscription(object)
		if err != nil {
			return nil, err
		}
		if s.waits {
			waiting = append(waiting, s)
		}
	}
	return waiting, nil
}

// Stands reports whether there still is a failed unpack Job beside a Subscription's catalog.
func Stands(ctx context.Context, reader cluster.Reader, ref cluster.Ref) (bool, error) {
	s, err := cluster.Get[subscription](ctx, reader, ref)
	if err != nil {
		return false, err
	}
	failed, err := failedJobs(ctx, reader, s.catalog().Namespace)
	return len(failed) > 0, err
}
