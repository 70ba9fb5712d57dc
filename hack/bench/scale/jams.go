package scale

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unjam/unjam/api/v1alpha1"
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

// jamWatch knows which Jams are open. One that has no status yet does not count.
type jamWatch struct {
	watch.Interface
	open sets.Set[string]
}

func watchJams(ctx context.Context, c client.WithWatch) (*jamWatch, error) {
	// With no resource version, the server would wait for its cache to reach etcd's, which can time out on a quiet kind.
	events, err := c.Watch(ctx, &v1alpha1.JamList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	return &jamWatch{events, sets.New[string]()}, err
}

// await returns as soon as the given number of Jams are open.
func (w *jamWatch) await(count int) error {
	for w.open.Len() != count {
		event := <-w.ResultChan()
		jam, ok := event.Object.(*v1alpha1.Jam)
		if !ok {
			return fmt.Errorf("the watch on Jams ended with %d open, not %d: %v", w.open.Len(), count, event.Object)
		}
		if w.open.Delete(jam.Name); event.Type != watch.Deleted && jam.State().Status == metav1.ConditionFalse {
			w.open.Insert(jam.Name)
		}
	}
	return nil
}
