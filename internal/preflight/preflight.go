// Package preflight says whether manifests would jam on a cluster, before anything is applied.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/scan"
	"github.com/unjam/unjam/internal/text"
)

// installers are the kinds that stand for more manifests, which only their controller can render.
var installers = sets.New(
	cluster.Kind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"},
	cluster.Kind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"},
	cluster.Kind{Group: "argoproj.io", Kind: "Application"},
	cluster.Kind{Group: "argoproj.io", Kind: "ApplicationSet"},
	cluster.Kind{Group: "operators.coreos.com", Kind: "Subscription"},
	cluster.Kind{Group: "packaging.carvel.dev", Kind: "PackageInstall"},
	cluster.Kind{Group: "kappctrl.k14s.io", Kind: "App"},
	cluster.Kind{Group: "helm.cattle.io", Kind: "HelmChart"},
)

// Release is what is about to be applied.
type Release struct {
	// Opaque are its objects that install more than can be seen here.
	Opaque []cluster.Ref

	defaultNamespace string
	crds             map[string]*definition
	objects          sets.Set[cluster.Ref]
	namespaces       sets.Set[string]
}

// definition is a CRD without its schemas.
type definition struct {
	cluster.Meta
	Spec struct {
		Scope string `json:"scope"`
		Names struct {
			Kind string `json:"kind"`
		} `json:"names"`
		Versions []struct {
			Name    string `json:"name"`
			Storage bool   `json:"storage"`
		} `json:"versions"`
	} `json:"spec"`
	Status struct {
		StoredVersions []string `json:"storedVersions"`
	} `json:"status"`
}

func (d *definition) versions() (names []string, storage string) {
	for _, version := range d.Spec.Versions {
		if names = append(names, version.Name); version.Storage {
			storage = version.Name
		}
	}
	return names, storage
}

// NewRelease returns an empty release, whose objects go into the given namespace unless they name one.
func NewRelease(defaultNamespace string) *Release {
	return &Release{defaultNamespace: defaultNamespace, crds: map[string]*definition{}, objects: sets.New[cluster.Ref](), namespaces: sets.New[string]()}
}

// Size returns how many objects the release has.
func (r *Release) Size() int { return len(r.objects) }

// Add takes one manifest. Of two for the same CRD, the later one counts, as it would for kubectl apply.
func (r *Release) Add(object cluster.Object) error {
	ref := object.Ref()
	if ref.Namespace == "" && !cluster.IsClusterScoped(ref.Kind) {
		ref.Namespace = r.defaultNamespace
	}
	if installers.Has(ref.Kind) && !r.objects.Has(ref) {
		r.Opaque = append(r.Opaque, ref)
	}
	r.objects.Insert(ref)
	r.namespaces.Insert(ref.Namespace)
	if ref.Kind != cluster.CRD {
		return nil
	}
	if object.APIVersion != apiextensionsv1.SchemeGroupVersion.String() {
		return fmt.Errorf("%s is %s, which no Kubernetes since 1.22 accepts", ref, object.APIVersion)
	}
	crd, err := cluster.Decode[definition](object)
	if err != nil {
		return err
	}
	if _, storage := crd.versions(); storage == "" {
		return fmt.Errorf("%s has no storage version, so it is not a whole manifest", ref)
	}
	r.crds[crd.Name] = crd
	return nil
}

// Rejection is a CRD that the API server would not take.
type Rejection struct {
	CRD cluster.Ref
	Why string
	// Remedy is empty if a migration is all that it takes.
	Remedy string
}

// Comparison is the release's CRDs, held against the cluster's.
type Comparison struct {
	// Compared counts those that the cluster has, and New the others.
	Compared, New int
	Rejections    []Rejection
}

// Compare applies the API server's rules for an update to each of the release's CRDs.
func (r *Release) Compare(ctx context.Context, reader cluster.Reader) (Comparison, error) {
	var result Comparison
	for _, name := range slices.Sorted(maps.Keys(r.crds)) {
		installed, err := cluster.Find[definition](ctx, reader, cluster.Ref{Kind: cluster.CRD, Name: name})
		switch {
		case err != nil:
			return result, fmt.Errorf("reading the CRD %s: %w", name, err)
		case installed == nil:
			result.New++
			continue
		}
		result.Compared++
		if why, remedy := reject(installed, r.crds[name]); why != "" {
			result.Rejections = append(result.Rejections, Rejection{installed.Ref(), why, remedy})
		}
	}
	return result, nil
}

func reject(installed, next *definition) (why, remedy string) {
	const immutable = "No update can do that. Follow the project's upgrade notes; deleting the CRD would delete all of its objects."
	kept, _ := next.versions()
	_, storage := installed.versions()
	dropped := slices.DeleteFunc(slices.Clone(installed.Status.StoredVersions), func(v string) bool { return slices.Contains(kept, v) })
	switch {
	case next.Spec.Scope != installed.Spec.Scope:
		return fmt.Sprintf("it changes the scope from %s to %s", installed.Spec.Scope, cmp.Or(next.Spec.Scope, "none")), immutable
	case next.Spec.Names.Kind != installed.Spec.Names.Kind:
		return fmt.Sprintf("it changes the kind from %s to %s", installed.Spec.Names.Kind, cmp.Or(next.Spec.Names.Kind, "none")), immutable
	case slices.Contains(dropped, storage):
		return fmt.Sprintf("it drops %s, which is still the storage version", storage),
			fmt.Sprintf("A release in between must not be skipped: first install one that has %s and stores %s, then run this again.",
				storage, strings.Join(kept, " or "))
	case len(dropped) > 0:
		return fmt.Sprintf("it drops %s, which status.storedVersions still lists", text.List(dropped, 5)), ""
	default:
		return "", ""
	}
}

// HeldUpBy reports whether a jam on the cluster stands in the release's way.
func (r *Release) HeldUpBy(jam scan.Jam, comparison Comparison) bool {
	ref := jam.Ref()
	if jam.Check.Name == v1alpha1.StoredVersionStale && r.objects.Has(ref) {
		// An old stored version is in the way only of a release that drops it.
		return slices.ContainsFunc(comparison.Rejections, func(rejection Rejection) bool { return rejection.CRD == ref && rejection.Remedy == "" })
	}
	return r.objects.Has(ref) || ref.Namespace != "" && r.namespaces.Has(ref.Namespace) ||
		slices.ContainsFunc(jam.Blocks, func(blocked v1alpha1.ObjectReference) bool { return r.objects.Has(cluster.RefOf(blocked)) })
}
