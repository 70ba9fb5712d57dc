package installer

import (
	"cmp"
	"time"

	"github.com/unjam/unjam/internal/cluster"
)

// carvel is a PackageInstall or an App. kapp-controller never stops retrying, and does not date its conditions.
type carvel struct {
	cluster.Meta
	Spec struct {
		Paused   bool      `json:"paused"`
		Canceled bool      `json:"canceled"`
		Cluster  *struct{} `json:"cluster"`
		// ServiceAccountName wins over Cluster.
		ServiceAccountName string `json:"serviceAccountName"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64      `json:"observedGeneration"`
		Conditions         conditions `json:"conditions"`
		// UsefulErrorMessage is blanked by a PackageInstall during every retry, and kept by its App until a success.
		UsefulErrorMessage string `json:"usefulErrorMessage"`
	} `json:"status"`
}

func (c *carvel) fill(i *Installer) {
	i.Suspended, i.Remote = c.Spec.Paused || c.Spec.Canceled, c.Spec.Cluster != nil && c.Spec.ServiceAccountName == ""
	if c.Ref().Kind == PackageInstall {
		i.Worker = c.Ref().Sibling(App, c.Name)
	} else {
		i.worksFor(PackageInstall)
	}
	const failed = "ReconcileFailed"
	switch condition := c.Status.Conditions.get(failed); {
	case c.Status.Conditions.get("ReconcileSucceeded").isTrue():
		i.Succeeded = c.Status.ObservedGeneration == c.Generation
	case condition.isTrue() || c.Status.UsefulErrorMessage != "":
		field := "status.usefulErrorMessage"
		if c.Status.UsefulErrorMessage == "" {
			field = inConditions // No version of the package could be selected.
		}
		i.fail(failed, field, cmp.Or(c.Status.UsefulErrorMessage, condition.Message), time.Time{})
	}
}
