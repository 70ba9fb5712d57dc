package storedversion

import (
	"context"
	"slices"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/cluster"
)

var (
	packageInstall = cluster.Kind{Group: "packaging.carvel.dev", Kind: "PackageInstall"}
	app            = cluster.Kind{Group: "kappctrl.k14s.io", Kind: "App"}
)

// installer is a PackageInstall or an App. Both are read, since a PackageInstall blanks its error during every retry
// and its App keeps it until a success.
type installer struct {
	cluster.Meta
	Spec struct {
		// Cluster is set where the installer deploys to another cluster, whose CRDs are not the ones here.
		Cluster *struct{} `json:"cluster"`
	} `json:"spec"`
	Status struct {
		// UsefulErrorMessage is kapp's output. It can hold values from Secrets, so it is never quoted.
		UsefulErrorMessage string `json:"usefulErrorMessage"`
	} `json:"status"`
}

func (i *installer) rejections() []rejection {
	if i.Spec.Cluster != nil {
		return nil
	}
	return rejections(i.Status.UsefulErrorMessage)
}

// face returns what a person knows the installer as: for an App, the PackageInstall that owns it.
func (i *installer) face() v1alpha1.ObjectReference {
	face := i.Reference()
	for _, owner := range i.OwnerReferences {
		ref := v1alpha1.ObjectReference{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: i.Namespace, Name: owner.Name}
		if cluster.RefOf(ref).Kind == packageInstall {
			face = ref
		}
	}
	return face
}

// waiter is an installer that cannot update a CRD, and the versions that it wants to drop.
type waiter struct {
	v1alpha1.ObjectReference
	drops []string
}

func (w waiter) String() string { return cluster.RefOf(w.ObjectReference).String() }

// waiters returns who was rejected for dropping a version of a CRD for which matters is true.
func waiters(installers []*installer, crd string, matters func(version string) bool) []waiter {
	var all []waiter
	for _, installer := range installers {
		w := waiter{ObjectReference: installer.face()}
		for _, r := range installer.rejections() {
			if r.crd == crd && matters(r.version) {
				w.drops = append(w.drops, r.version)
			}
		}
		if len(w.drops) > 0 && !slices.ContainsFunc(all, func(other waiter) bool { return other.String() == w.String() }) {
			all = append(all, w)
		}
	}
	return all
}

func readInstallers(ctx context.Context, reader cluster.Reader, refs []cluster.Ref) ([]*installer, error) {
	var installers []*installer
	for _, ref := range refs {
		found, err := cluster.Find[installer](ctx, reader, ref)
		if err != nil {
			return nil, err
		}
		if found != nil {
			installers = append(installers, found)
		}
	}
	return installers, nil
}

func listInstallers(ctx context.Context, reader cluster.Reader) ([]*installer, error) {
	apps, err := cluster.List[installer](ctx, reader, cluster.Query{Kind: app})
	if err != nil {
		return nil, err
	}
	installs, err := cluster.List[installer](ctx, reader, cluster.Query{Kind: packageInstall})
	return append(apps, installs...), err
}
