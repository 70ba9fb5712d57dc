package scale

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unjam/unjam/internal/testbed/kapp"
)

// setJammed makes or ends the nth jam: a paused PackageInstall if n is even, else a stalled Deployment.
func setJammed(ctx context.Context, c client.Client, n int, jammed bool) error {
	key := keyOf(n / 2)
	named := metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}
	if n%2 == 0 {
		patch := fmt.Appendf(nil, `{"spec":{"paused":%t}}`, jammed)
		return c.Patch(ctx, &kapp.PackageInstall{ObjectMeta: named}, client.RawPatch(types.MergePatchType, patch))
	}
	status, reason := metav1.ConditionTrue, "NewReplicaSetAvailable"
	if jammed {
		status, reason = metav1.ConditionFalse, "ProgressDeadlineExceeded"
	}
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Progressing","status":%q,"reason":%q}]}}`, status, reason)
	return c.Status().Patch(ctx, &appsv1.Deployment{ObjectMeta: named}, client.RawPatch(types.StrategicMergePatchType, patch))
}
