package leftpaused

import (
	"context"
	"slices"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/text"
)

var tanzuRelease = cluster.Kind{Group: "run.tanzu.vmware.com", Kind: "TanzuKubernetesRelease"}

type release struct {
	cluster.Meta
	Spec struct {
		Version string `json:"version"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func (r *release) version() *semver.Version {
	if version, err := semver.NewVersion(r.Spec.Version); err == nil {
		return version
	}
	return semver.New(0, 0, 0, "", "")
}

// noteReleases adds the TanzuKubernetesReleases that cannot be used meanwhile. Old releases are incompatible as a matter
// of course, so only those count that are newer than every compatible one.
func noteReleases(ctx context.Context, reader cluster.Reader, finding *check.Finding) {
	releases, err := cluster.List[release](ctx, reader, cluster.Query{Kind: tanzuRelease})
	if err != nil {
		finding.Unseen("TanzuKubernetesReleases", err)
	}
	slices.SortStableFunc(releases, func(a, b *release) int { return b.version().Compare(a.version()) })
	var names []string
	for _, r := range releases {
		if meta.IsStatusConditionTrue(r.Status.Conditions, "Compatible") {
			break
		}
		if meta.IsStatusConditionFalse(r.Status.Conditions, "Compatible") {
			names = append(names, r.Name)
		}
	}
	if len(names) > 0 {
		finding.Severity = v1alpha1.Blocking
		finding.Evidence = append(finding.Evidence, "the newest TanzuKubernetesReleases are incompatible meanwhile: "+text.List(names, 5))
	}
}
