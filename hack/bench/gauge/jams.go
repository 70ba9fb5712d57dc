package gauge

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unjam/unjam/api/v1alpha1"
)

// JamWatch counts the Jams that are in some state.
type JamWatch struct {
	watch.Interface
	counts  func(*v1alpha1.Jam) bool
	counted sets.Set[string]
}

// IsOpen is false for a Jam that has no status yet.
func IsOpen(jam *v1alpha1.Jam) bool { return jam.State().Status == metav1.ConditionFalse }

// WatchJams starts to count the Jams for which counts is true.
func WatchJams(ctx context.Context, c client.WithWatch, counts func(*v1alpha1.Jam) bool) (*JamWatch, error) {
	// With no resource version, the server would wait for its cache to reach etcd's, which can time out on a quiet kind.
	events, err := c.Watch(ctx, &v1alpha1.JamList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	return &JamWatch{events, counts, sets.New[string]()}, err
}

// Await returns as soon as the count is the given one.
func (w *JamWatch) Await(count int) error {
	for w.counted.Len() != count {
		event := <-w.ResultChan()
		jam, ok := event.Object.(*v1alpha1.Jam)
		if !ok {
			return fmt.Errorf("the watch on Jams ended at %d of %d: %v", w.counted.Len(), count, event.Object)
		}
		if w.counted.Delete(jam.Name); event.Type != watch.Deleted && w.counts(jam) {
			w.counted.Insert(jam.Name)
		}
	}
	return nil
}
