package testbed

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const backdateManager = "testbed-backdate"

// Backdate moves every time in an object's managedFields back by age, as if it had been left alone that long.
// obj needs only its kind and name, and is updated from the server.
func (c *Cluster) Backdate(ctx context.Context, obj client.Object, age time.Duration) error {
	// The API server discards a write that changes nothing but these times. So they travel with
	// an extra entry, which owns a field that does not exist, and a second write removes that.
	err := c.editManagedFields(ctx, obj, func(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
		if len(entries) == 0 {
			return nil
		}
		for i, entry := range entries {
			if entry.Time != nil {
				entries[i].Time = new(metav1.NewTime(entry.Time.Add(-age)))
			}
		}
		extra := entries[0]
		extra.Manager = backdateManager
		extra.FieldsV1 = metav1.NewFieldsV1(`{"f:metadata":{"f:annotations":{"f:` + backdateManager + `":{}}}}`)
		return append(entries, extra)
	})
	if err != nil {
		return err
	}
	return c.editManagedFields(ctx, obj, func(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
		return slices.DeleteFunc(entries, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == backdateManager })
	})
}

func (c *Cluster) editManagedFields(ctx context.Context, obj client.Object, edit func([]metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry) error {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := c.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(obj.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
		obj.SetManagedFields(edit(obj.GetManagedFields()))
		return c.Client.Patch(ctx, obj, patch)
	})
	if err != nil {
		return fmt.Errorf("backdating %s: %w", obj.GetName(), err)
	}
	return nil
}
