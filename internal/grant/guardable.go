package grant

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/unjam/unjam/internal/cluster"
)

// Guardable reports whether a cluster can have a guard, as it can from Kubernetes 1.30 on.
func Guardable(ctx context.Context, client *cluster.Client) (bool, error) {
	_, err := client.Resolve(ctx, cluster.Kind{Group: admissionv1.GroupName, Kind: "ValidatingAdmissionPolicy"}, admissionv1.SchemeGroupVersion.Version)
	if cluster.IsNotInstalled(err) {
		return false, nil
	}
	return err == nil, err
}

// IsGuard reports whether an object of a grant is part of its guard.
func IsGuard(object runtime.Object) bool {
	return object.GetObjectKind().GroupVersionKind().Group == admissionv1.GroupName
}
