// Package kind turns a spec and a status into a Kubernetes kind, so that the stand-ins can use
// real types for other projects' objects without importing those projects or generating code.
package kind

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// Object is a custom resource. A scheme tells kinds apart by Go type, so each needs a Spec of its own.
type Object[Spec, Status any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitzero"`
}

// List is a list of Objects.
type List[Spec, Status any] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`

	Items []Object[Spec, Status] `json:"items"`
}

// Register adds a kind and its list to a scheme.
func Register[Spec, Status any](scheme *runtime.Scheme, gvk schema.GroupVersionKind, obj *Object[Spec, Status]) {
	scheme.AddKnownTypeWithName(gvk, obj)
	scheme.AddKnownTypeWithName(gvk.GroupVersion().WithKind(gvk.Kind+"List"), &List[Spec, Status]{})
	metav1.AddToGroupVersion(scheme, gvk.GroupVersion())
}

// DeepCopyObject implements runtime.Object.
func (o *Object[Spec, Status]) DeepCopyObject() runtime.Object { return clone(o) }

// DeepCopyObject implements runtime.Object.
func (l *List[Spec, Status]) DeepCopyObject() runtime.Object { return clone(l) }

// clone is slow, which a stand-in can afford.
func clone[T any](in *T) *T {
	data, err := json.Marshal(in)
	utilruntime.Must(err)
	out := new(T)
	utilruntime.Must(json.Unmarshal(data, out))
	return out
}
